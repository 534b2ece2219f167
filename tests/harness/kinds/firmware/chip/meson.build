unit_sources += files('nrf_interrupts_test.cc')

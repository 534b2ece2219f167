hot_sources += files(
  'lpc_rom.cc',
  'nrf_interrupts.cc',
  'rp2_rom.cc',
  'rp2_sio.cc',
  'semihosting.cc',
  'stand_ins.cc',
)

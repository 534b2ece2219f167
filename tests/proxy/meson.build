unit_sources += files(
  'driver_test.cc',
  'firmware_search_test.cc',
  'firmware_test.cc',
  'text_test.cc',
  'turn_clock_test.cc',
  'virtio_input_test.cc',
)
unit_dependencies += inputs

proxy_sources += files(
  'binary.cc',
  'dma.cc',
  'driver.cc',
  'edit.cc',
  'focus.cc',
  'format.cc',
  'frames.cc',
  'mutator.cc',
  'pieces.cc',
  'regions.cc',
  'script.cc',
  'values.cc',
)

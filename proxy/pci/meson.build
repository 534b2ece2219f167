proxy_sources += files(
  'binary.cc',
  'dma.cc',
  'driver.cc',
  'format.cc',
  'frames.cc',
  'mutator.cc',
  'regions.cc',
  'script.cc',
  'values.cc',
)

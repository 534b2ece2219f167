hot_sources += files(
  'dfu.cc',
  'elf.cc',
  'headers.cc',
  'image.cc',
  'load.cc',
  'load_address.cc',
  'records.cc',
  'segment_builder.cc',
  'thumb_scan.cc',
  'uf2.cc',
  'vector_table.cc',
)

hot_sources += files(
  'lines.cc',
  'memory.cc',
  'mprotect_tracker.cc',
  'page_pool.cc',
  'scan_tracker.cc',
  'tracker.cc',
)

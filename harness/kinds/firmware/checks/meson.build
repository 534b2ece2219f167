hot_sources += files(
  'bounds_check.cc',
  'damage.cc',
  'effects.cc',
  'flow.cc',
  'functions.cc',
  'globals.cc',
  'heap.cc',
  'overruns.cc',
  'overwrites.cc',
  'pointer_check.cc',
  'program.cc',
)

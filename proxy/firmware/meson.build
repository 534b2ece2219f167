proxy_sources += files(
  'format.cc',
  'havoc.cc',
  'message_mutation.cc',
  'messages.cc',
  'mutator.cc',
  'open_comparisons.cc',
  'schedule.cc',
  'script.cc',
  'solver.cc',
  'solver_search.cc',
  'streams.cc',
  'values.cc',
)

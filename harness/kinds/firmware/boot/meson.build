hot_sources += files(
  'attempt.cc',
  'hints.cc',
  'search.cc',
  'start_up.cc',
)

cold_sources += files(
  'learn.cc',
  'lesson.cc',
  'obstacles.cc',
  'trial.cc',
)

hot_sources += files(
  'afl_executor.cc',
  'afl_server.cc',
  'batches.cc',
  'channel.cc',
  'host.cc',
  'messages.cc',
  'mutants.cc',
  'novelty.cc',
  'worker.cc',
)

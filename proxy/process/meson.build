process_input_sources = files(
  '../afl/advice.cc',
  'format.cc',
  'messages.cc',
  'mutator.cc',
)

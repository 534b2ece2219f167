# A traced program and its checkpoints, with no knowledge of inputs.
tracing = declare_dependency(
  link_with: static_library(
    'tracing',
    'image.cc',
    'regions.cc',
    'tracee.cc',
    dependencies: sandbox,
  ),
  dependencies: sandbox,
)

process_dependencies = [tracing]
process_sources = files('backtrace.cc')

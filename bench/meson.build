executable(
  'ceiling',
  'ceiling.cc',
  dependencies: proxy,
  build_by_default: false,
)

executable(
  'firmware_probe',
  'firmware_probe.cc',
  dependencies: harness,
  build_by_default: false,
)

subdir('process_tools')

# Only scripts/test installs Unicorn, perhaps long after Meson has run. So the
# linker looks for it, when this is built.
add_languages('c', native: false)
executable(
  'unicorn_probe',
  'unicorn_probe.c',
  link_args: '-lunicorn',
  build_by_default: false,
)

executable(
  'p2im_probe',
  'p2im_probe.cc',
  dependencies: harness,
  build_by_default: false,
)

executable(
  'rebugger_probe',
  'rebugger_probe.cc',
  dependencies: harness,
  link_args: '-Wl,--export-dynamic-symbol=frb_*,--export-dynamic-symbol=reg_state',
  build_by_default: false,
)

executable(
  'debug_probe',
  'debug_probe.cc',
  dependencies: harness,
  build_by_default: false,
)

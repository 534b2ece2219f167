# Each folder adds its files to one of these. Cold code waits for a person or
# runs once, and compiles in half the time unoptimised.
hot_sources = []
cold_sources = []

subdir('campaign')
subdir('catalog')
subdir('cli')
subdir('cluster')
subdir('coverage')
subdir('custom')
subdir('debug')
subdir('dump')
subdir('findings')
subdir('hosted')
subdir('kinds')
subdir('native')
subdir('prefix')
subdir('qemu')
subdir('report')
subdir('sandbox')
subdir('snapshot')
subdir('support')
subdir('symbols')
subdir('target')
subdir('worker')

harness_libraries = [
  proxy_libraries,
  xxhash,
  libqemu_headers,
  dependency('CLI11'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('libkdumpfile').partial_dependency(link_args: true),
  dependency('libpcap'),
  dependency('libseccomp'),
  dependency('pugixml'),
  dependency('threads'),
  dependency('zlib'),
  meson.get_compiler('cpp').find_library('Zydis'),
  # Only libvirt's headers: its library is loaded when a URI asks for it.
  dependency('libvirt').partial_dependency(compile_args: true, includes: true),
]
# Their headers are found without their flags, which would reach every user.
foreach name : ['capstone', 'libedit', 'ncursesw']
  harness_libraries += dependency(name).partial_dependency(link_args: true)
endforeach

hot = static_library(
  'hot',
  hot_sources,
  cpp_pch: 'precompiled/libraries.h',
  dependencies: [proxy, harness_libraries],
  override_options: joined,
)
cold = static_library(
  'cold',
  cold_sources,
  cpp_pch: 'precompiled/libraries.h',
  link_with: hot,
  dependencies: [proxy, harness_libraries],
  override_options: joined + ['optimization=0'],
)
harness = declare_dependency(
  link_with: [cold, hot],
  dependencies: [proxy, harness_libraries],
)

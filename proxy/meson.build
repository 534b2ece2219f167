proxy_sources = []

proxy_sources += files(
  'codec.cc',
  'error.cc',
  'formats.cc',
  'hex_dump.cc',
  'quoted.cc',
  'script.cc',
  'text.cc',
  'version.cc',
)

subdir('afl')
subdir('compare')
subdir('devices')
subdir('firmware')
subdir('pci')
subdir('platform')
subdir('process')
subdir('qtest')
subdir('recording')
subdir('vhost')
subdir('virtio')

proxy_libraries = [
  fmt,
  json,
  yaml,
  dependency('zlib'),
  meson.get_compiler('cpp').find_library('csv'),
  declare_dependency(include_directories: root),
]

proxy_code = static_library(
  'proxy',
  proxy_sources,
  cpp_pch: 'precompiled/libraries.h',
  dependencies: proxy_libraries,
  override_options: joined,
)
proxy = declare_dependency(link_with: proxy_code, dependencies: proxy_libraries)

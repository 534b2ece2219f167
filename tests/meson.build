gtest = [dependency('gtest_main'), dependency('gmock')]

# Tests are compiled without optimisation, which halves their build time.
test_options = ['optimization=0']
test_paths = [
  '-DRINGSIDE_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  '-DRINGSIDE_BUILD_DIR="@0@"'.format(meson.project_build_root()),
]

# Each folder adds to these. Unit tests need no QEMU.
unit_sources = []
unit_dependencies = [support]

subdir('image')
subdir('firmware_config')
subdir('harness')
subdir('proxy')
subdir('qtest')
subdir('report')
subdir('sandbox')
subdir('snapshot')

unit_tests = executable(
  'unit_tests',
  unit_sources,
  cpp_args: test_paths,
  dependencies: gtest + unit_dependencies,
  override_options: test_options,
)
test('unit', unit_tests, suite: 'unit', protocol: 'gtest', timeout: 300)

# Each folder before `system` adds to this. These tests run the real QEMU.
system_sources = []

subdir('device')
subdir('system')
subdir('firmware')
subdir('pci')
subdir('recording')
subdir('process')
subdir('virtio')
subdir('vhost')
subdir('debug')
subdir('campaign')
subdir('parsers')
subdir('install')

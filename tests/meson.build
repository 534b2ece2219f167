gtest = [dependency('gtest_main'), dependency('gmock')]

# Tests are compiled without optimisation, which halves their build time.
test_options = ['optimization=0']
test_paths = [
  '-DRINGSIDE_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
  '-DRINGSIDE_BUILD_DIR="@0@"'.format(meson.project_build_root()),
]

# What the tests trust stays out of the user's own records. Meson 1.3 and later
# fill in sanitizers' options that are empty.
add_test_setup(
  'default',
  is_default: true,
  env: {
    'XDG_DATA_HOME': meson.project_build_root() / 'test-data',
    'ASAN_OPTIONS': 'verbosity=0',
    'MSAN_OPTIONS': 'verbosity=0',
    'UBSAN_OPTIONS': 'verbosity=0',
  },
)

subdir('parsers')
subdir('vhost')

# Unit tests need no QEMU. They and all our own code run under the sanitizers.
unit_sources = []
subdir('proxy')
subdir('harness')

instrumented = sanitizer_runtime + ['-fno-sanitize-recover=all']
instrumented_product = static_library(
  'instrumented',
  proxy_sources,
  hot_sources,
  cold_sources,
  cpp_args: instrumented,
  cpp_pch: '../harness/precompiled/libraries.h',
  dependencies: harness_libraries,
  override_options: joined + test_options,
)
unit_tests = executable(
  'unit_tests',
  unit_sources,
  cpp_args: test_paths + instrumented,
  cpp_pch: 'precompiled/libraries.h',
  link_whole: instrumented_product,
  link_args: link_sanitized,
  dependencies: [gtest, harness_libraries],
  override_options: joined + test_options,
)
test(
  'unit',
  unit_tests,
  suite: 'unit',
  protocol: 'gtest',
  priority: 2,
  timeout: 900,
)

test(
  'qemu_build',
  find_program('/usr/bin/python3'),
  args: ['-B', files('scripts/qemu_build_test.py')],
  env: {'PYTHONPATH': meson.project_source_root() / 'scripts'},
  suite: 'unit',
)

# These run the real QEMU. Each folder adds programs, by name.
system_programs = {}
subdir('system')

system_sources = files('system/ringside.cc')
foreach name, program : system_programs
  system_sources += program['sources']
endforeach
# Only compiled: each program below links its own part.
system_objects = static_library(
  'system',
  system_sources,
  cpp_args: test_paths,
  cpp_pch: 'precompiled/libraries.h',
  dependencies: [gtest, harness],
  override_options: test_options,
)

# A sanitized libqemu loads only into a program with the sanitizers' runtime.
system_programs += {
  'sanitized': {'sources': checkpoint_tests, 'link_args': link_sanitized},
}

# These count work and not time, so a busy neighbour changes nothing for them.
counting_programs = ['firmware', 'pci', 'prefix', 'sanitized', 'system', 'virtio']

foreach name, program : system_programs
  test(
    name,
    executable(
      name + '_tests',
      objects: system_objects.extract_objects(
        files('system/ringside.cc') + program['sources'],
      ),
      dependencies: [gtest, harness],
      link_args: program.get('link_args', []),
    ),
    suite: program.get('suite', 'system'),
    protocol: 'gtest',
    depends: [
      ringside,
      ringside_sanitized,
      mutator,
      hosted_runtime,
      program.get('depends', []),
    ],
    is_parallel: name in counting_programs,
    priority: name in counting_programs ? 1 : 0,
    # This allows for building QEMU's flavours on their first use.
    timeout: program.get('timeout', 1800),
  )
endforeach

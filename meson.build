project(
  'ringside',
  'cpp',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'werror=true',
  ],
)

add_project_arguments(
  '-gline-tables-only',
  '-Wshadow',
  '-Wno-missing-field-initializers',
  '-fpch-instantiate-templates',
  '-DRINGSIDE_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

llvm = meson.get_compiler('cpp').version().split('.')[0]
root = include_directories('.')
libqemu_headers = declare_dependency(
  include_directories: 'qemu-patches/include',
)
fmt = dependency('fmt')
json = dependency('nlohmann_json')
xxhash = dependency('libxxhash')
yaml = dependency('yaml-cpp')
embed_files = find_program('scripts/embed-files')

# Neighbouring sources are compiled as one file, which instantiates and optimises
# the templates that they share only once. So two sources in one namespace cannot
# each have a private thing of the same name.
joined = ['unity=on', 'unity_size=16']

subdir('proxy')
subdir('harness')
subdir('firmware')

# Below the prefix. The programs find their other parts from here.
program_folder = 'lib/ringside'

# The linker keeps the first copy of a template that it sees, so the optimised
# code comes first. Otherwise restoring a device takes a sixth longer.
optimised = [proxy_code, hot]

ringside = executable(
  'ringside',
  'harness/cli/main_program.cc',
  link_whole: optimised,
  dependencies: harness,
  install: true,
  install_dir: program_folder,
)

# The same program with the sanitizers' runtime, to host a sanitized libqemu.
sanitizer_runtime = ['-fsanitize=address,undefined']
# With vm.mmap_rnd_bits=32, a position-independent program may be put where
# LLVM 16's AddressSanitizer has its heap.
link_sanitized = sanitizer_runtime + ['-no-pie']
ringside_sanitized = executable(
  'ringside-sanitized',
  'harness/cli/plain_heap.cc',
  objects: ringside.extract_all_objects(recursive: false),
  link_whole: optimised,
  dependencies: harness,
  link_args: link_sanitized,
  install: true,
  install_dir: program_folder,
)

mutator = shared_module(
  'ringside-mutator',
  'proxy/afl/mutator_plugin.cc',
  dependencies: proxy,
  link_args: '-Wl,--exclude-libs=ALL',
  install: true,
  install_dir: program_folder,
)

hosted_runtime = shared_module(
  'ringside-hosted',
  link_whole: runtime_code,
  link_args: ['-nostdlib', '-Wl,-z,now,-z,initfirst,-z,defs'],
  install: true,
  install_dir: program_folder,
)

# What scripts/build makes. Meson's own default includes the tests.
product = [
  ringside,
  ringside_sanitized,
  mutator,
  hosted_runtime,
  firmware_images,
]
alias_target('product', product)

subdir('packaging')
subdir('examples')
subdir('bench')
subdir('tests')

# The test backend, plain, with AFL++'s edges, and with AddressSanitizer too.
# Its rings are in a shared library, as SPDK's can be.
clang = find_program('clang-' + llvm)
afl_cc = find_program('afl-clang-fast')
backend_flags = ['-D_GNU_SOURCE', '-g', '-O1', '-Wall', '-Werror', '-I@SOURCE_ROOT@']
vhost_backends = []
foreach name, compiler : {
  'backend': [afl_cc],
  'backend-plain': [clang],
  'backend-sanitized': [clang, '-fsanitize=address'],
}
  rings = custom_target(
    input: 'backend_rings.c',
    output: 'lib' + name + '.so',
    depend_files: 'backend.h',
    command: compiler + backend_flags + [
      '-fPIC', '-shared', '-Wl,-soname,lib' + name + '.so',
      '@INPUT@', '-o', '@OUTPUT@',
    ],
    env: {'AFL_QUIET': '1', 'AFL_DONT_OPTIMIZE': '1'},
  )
  vhost_backends += custom_target(
    input: ['backend.c', rings],
    output: name,
    depend_files: 'backend.h',
    command: compiler + backend_flags + [
      '-Wl,-rpath,$ORIGIN', '@INPUT@', '-o', '@OUTPUT@',
    ],
    env: {'AFL_QUIET': '1', 'AFL_DONT_OPTIMIZE': '1'},
  )
endforeach
# No library can be preloaded into this one.
vhost_backends += custom_target(
  input: ['backend.c', 'backend_rings.c'],
  output: 'backend-static',
  depend_files: 'backend.h',
  command: [clang, backend_flags, '-static', '@INPUT@', '-o', '@OUTPUT@'],
)
alias_target('vhost-backends', vhost_backends)

# Never built: they tell clang-tidy and editors how these files are compiled.
add_languages('c', native: false)
static_library(
  'backend_by_file',
  'backend.c',
  'backend_rings.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: root,
  build_by_default: false,
)
static_library('front_end', front_end_template, build_by_default: false)

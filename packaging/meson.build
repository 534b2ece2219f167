# What `meson install` adds to the programs. Every path is relative to the
# prefix, so the whole can be moved.
data_folder = 'share/ringside'
doc_folder = 'share/doc/ringside'

install_symlink(
  'ringside',
  install_dir: 'bin',
  pointing_to: '..' / program_folder / 'ringside',
)
install_symlink(
  'share',
  install_dir: program_folder,
  pointing_to: '../..' / data_folder,
)
meson.add_install_script(
  'install-qemu',
  meson.project_build_root() / 'qemu',
  program_folder / 'qemu',
  data_folder / 'qemu',
)

install_subdir('../corpus', install_dir: data_folder)
install_subdir(
  '../firmware',
  install_dir: data_folder,
  exclude_files: ['compile_flags.txt', 'meson.build', 'recorder/meson.build'],
)
install_subdir('../docs', install_dir: doc_folder)
install_data('../CHANGELOG.md', '../README.md', install_dir: doc_folder)
install_data('copyright', install_dir: doc_folder)

install_data(
  'completion.bash',
  rename: 'ringside',
  install_dir: 'share/bash-completion/completions',
)
man_page = custom_target(
  output: 'ringside.1',
  command: [ringside, 'manual'],
  capture: true,
  install: true,
  install_dir: 'share/man/man1',
)

# Not link_whole: Meson 1.0 then asks for one object too many whenever a
# library's sources fill its joined files exactly.
archive = custom_target(
  output: 'libringside.a',
  input: [proxy_code, hot, cold],
  command: [
    'sh', '-c', 'rm -f "$2" && "$0" "$@"',
    find_program('llvm-ar-' + llvm), 'qcsL', '@OUTPUT@', '@INPUT@',
  ],
  install: true,
  install_dir: program_folder,
)
meson.add_install_script(
  'install-headers',
  'include/ringside',
  'harness/cli/main.h',
  'harness/custom/simulation.h',
  'harness/debug/step_debuggee.h',
  'harness/report/page.h',
  'harness/snapshot/memory.h',
  'harness/target/capabilities.h',
  'harness/target/search.h',
  'proxy/error.h',
  'proxy/formats.h',
  'proxy/text.h',
)
configure_file(
  input: 'ringside.pc.in',
  output: 'ringside.pc',
  configuration: {'VERSION': meson.project_version()},
  install_dir: 'lib/pkgconfig',
)

# What scripts/build --installable makes.
installable = [product, archive, man_page]
alias_target('installable', installable)

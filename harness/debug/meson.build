# Their headers are found without their flags, which would reach every user.
debugger_dependencies = [harness]
foreach name : ['capstone', 'libedit', 'libelf', 'libseccomp', 'ncursesw']
  debugger_dependencies += dependency(name).partial_dependency(link_args: true)
endforeach

# Firmware runs through these at each instruction.
debugger_libraries = static_library(
  'debuggees',
  'firmware_debuggee.cc',
  'triggers.cc',
  dependencies: debugger_dependencies,
)

debugger_parts = {
  'commands': files(
    'branch_commands.cc',
    'call_command.cc',
    'command_table.cc',
    'host.cc',
    'memory_commands.cc',
    'point_commands.cc',
    'program_commands.cc',
    'queue_commands.cc',
    'run_commands.cc',
  ),
  'core': files(
    'debuggee.cc',
    'expression.cc',
    'interrupt.cc',
    'names.cc',
    'processor.cc',
    'session.cc',
    'timeline.cc',
    'tree.cc',
  ),
  'devices': files(
    'device_debuggee.cc',
    'fed_firmware.cc',
    'pci_debuggee.cc',
    'qtest_debuggee.cc',
    'recorded_debuggee.cc',
    'start.cc',
    'vhost_debuggee.cc',
    'virtio_debuggee.cc',
  ),
  'programs': files(
    '../symbols/elf_symbols.cc',
    'program_calls.cc',
    'program_debuggee.cc',
    'program_names.cc',
    'program_run.cc',
    'stopwatch.cc',
    'syscalls.cc',
    'tasks.cc',
  ),
  'front': files(
    'client.cc',
    'console.cc',
    'gdb_packets.cc',
    'gdb_server.cc',
    'hex_view.cc',
    'line_editor.cc',
    'qemu_gdb.cc',
    'saved_tree.cc',
    'hex_editor.cc',
  ),
}

# The rest waits for a person. Unoptimised, and with each part as one file, it
# compiles in a fraction of the time.
as_one_file = ['optimization=0', 'unity=on', 'unity_size=20']
debugger_libraries = [debugger_libraries]
foreach part, sources : debugger_parts
  debugger_libraries += static_library(
    'debug_' + part,
    sources,
    dependencies: debugger_dependencies,
    override_options: as_one_file,
  )
  # Never built: it tells clang-tidy and editors how each file is compiled.
  static_library(
    'debug_' + part + '_by_file',
    sources,
    dependencies: debugger_dependencies,
    build_by_default: false,
  )
endforeach

debugger = declare_dependency(
  link_with: debugger_libraries,
  dependencies: debugger_dependencies,
)

hot_sources += files('file_memory.cc', 'kdump.cc', 'memory.cc')

cold_sources += files('elf_core.cc', 'open.cc', 'threads.cc')

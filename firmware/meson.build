arm_gcc = find_program('arm-none-eabi-gcc')
arm_objcopy = find_program('arm-none-eabi-objcopy')

firmware_cores = {
  'm0': ['-mcpu=cortex-m0'],
  'm0plus': ['-mcpu=cortex-m0plus'],
  'm3': ['-mcpu=cortex-m3'],
  'm4f': ['-mcpu=cortex-m4', '-mfloat-abi=hard', '-mfpu=fpv4-sp-d16'],
  'm7': ['-mcpu=cortex-m7', '-mfloat-abi=hard', '-mfpu=fpv5-d16'],
  'm33': ['-mcpu=cortex-m33'],
}

# Image name to core and sources; optionally also flags and a memory map.
firmware_programs = {
  'serial_parser': {'core': 'm3', 'sources': ['serial_parser.c']},
  'sensor_node': {'core': 'm0', 'sources': ['sensor_node.c']},
  'scheduler': {
    'core': 'm4f',
    'sources': [
      'scheduler/kernel.c',
      'scheduler/main.c',
      'scheduler/probes.S',
      'scheduler/switch.S',
    ],
  },
  'obstacle_tasks': {
    'core': 'm4f',
    'sources': ['obstacles/tasks.c', 'scheduler/kernel.c', 'scheduler/switch.S'],
  },
  'bench_poll': {'core': 'm3', 'sources': ['bench_poll.c']},
  'loops': {'core': 'm4f', 'sources': ['loops.c']},
  'no_boot': {'core': 'm3', 'sources': ['no_boot.c']},
}

subdir('boot')
subdir('checks')
subdir('hardware')
subdir('recorder')

foreach name : ['serial_parser', 'sensor_node', 'recorded_node']
  firmware_programs += {
    name + '_fixed': firmware_programs[name] + {'flags': ['-DFIXED']},
  }
endforeach

# Even its shortest inputs run long enough to be worth a checkpoint.
firmware_programs += {
  'scheduler_slow': firmware_programs['scheduler'] + {
    'flags': ['-DMORE_TURNS=1500'],
  },
}

foreach name, flags : {
  'rebuilt': [],
  'rebuilt_fixed': ['-DFIXED'],
  'rebuilt_reads_data': ['-DREADS_MORE=UART_DATA'],
  'rebuilt_reads_status': ['-DREADS_MORE=UART_STATUS'],
  'rebuilt_reads_sensor': ['-DREADS_MORE=SENSOR_DATA'],
}
  firmware_programs += {
    name: {'core': 'm3', 'sources': ['rebuilt.c'], 'flags': flags},
  }
endforeach

foreach name, core : {
  'bitband': 'm3',
  'boot_poll': 'm3',
  'escalated_call': 'm3',
  'flash_alias': 'm3',
  'idle_loop': 'm3',
  'm0': 'm0',
  'm0plus': 'm0plus',
  'm3': 'm3',
  'm33': 'm33',
  'm4_fpu': 'm4f',
  'm7_fpu': 'm7',
  'mpu': 'm3',
  'nvic': 'm3',
  'ram_code': 'm3',
  'sleep': 'm3',
  'systick': 'm3',
  'vtor': 'm3',
}
  firmware_programs += {
    'feature_' + name: {'core': core, 'sources': [f'features/@name@.c']},
  }
endforeach

foreach name, core : {
  'assertion': 'm3',
  'divide_by_zero': 'm3',
  'endless_loop': 'm3',
  'even_jump': 'm3',
  'execute_data': 'm3',
  'flash_write': 'm3',
  'lockup': 'm3',
  'mpu_code': 'm3',
  'mpu_register': 'm3',
  'mpu_violation': 'm3',
  'slow_loop': 'm3',
  'stack_overflow': 'm3',
  'stuck_with_interrupts': 'm3',
  'unaligned': 'm0',
  'undefined_instruction': 'm3',
  'unmapped_read': 'm3',
}
  firmware_programs += {
    'fault_' + name: {
      'core': core,
      'sources': ['faults/main.c', f'faults/@name@.c'],
    },
  }
endforeach

foreach name : [
  'busy_ticks',
  'checksum',
  'chip_states',
  'counted',
  'delays',
  'dictionary',
  'dma',
  'double_buffer',
  'fields',
  'flag_bits',
  'frame',
  'heap',
  'interrupts',
  'last_index',
  'long_input',
  'magic',
  'methods',
  'missing_memory',
  'numbers',
  'overflow',
  'packet_memory',
  'pulse',
  'radio',
  'registers',
  'shell',
  'silence',
  'stacked',
  'start_up',
  'strings',
  'trickle',
]
  firmware_programs += {
    'obstacle_' + name: {'core': 'm3', 'sources': [f'obstacles/@name@.c']},
  }
endforeach

foreach source, names : {
  'blocked': ['driver', 'buffer'],
  'ring': ['synopsys', 'qos', 'enet', 'gem', 'linked', 'stated'],
}
  foreach name : names
    firmware_programs += {
      'obstacle_@0@_@1@'.format(source, name): {
        'core': 'm3',
        'sources': ['obstacles' / source + '.c'],
        'flags': ['-D' + name.to_upper()],
      },
    }
  endforeach
endforeach

firmware_programs += {'packet_node': {'core': 'm3', 'sources': ['packet_node.c']}}

foreach name, core : {
  'microbit': 'm0',
  'mps2-an385': 'm3',
  'mps2-an505': 'm33',
  'netduinoplus2': 'm4f',
}
  firmware_programs += {
    'board_echo_' + name: {
      'core': core,
      'sources': ['board_echo/echo.c', f'board_echo/@name@.c'],
      'memory': f'board_echo/@name@.ld',
    },
  }
endforeach

foreach trouble : ['', 'deadlocked', 'stalled', 'deaf', 'looping', 'faulting']
  firmware_programs += {
    ('field_unit_' + trouble).strip('_'): {
      'core': 'm3',
      'sources': ['field_unit/kernel.c', 'field_unit/main.c'],
      'memory': 'board_echo/mps2-an385.ld',
      'flags': ['-fno-strict-aliasing', '-Wno-array-bounds'] + (
        trouble == '' ? [] : ['-D' + trouble.to_upper()]
      ),
    },
  }
endforeach

firmware_runtime = files(
  'common/console.c',
  'common/runtime.c',
  'common/startup.c',
)
firmware_sections = files('common/sections.ld')

# One command compiles and links an image, and so cannot write a depfile.
firmware_headers = files(
  'board_echo/cmsdk_uart.h',
  'board_echo/echo.h',
  'boot/serve.h',
  'checks/checks.h',
  'common/console.h',
  'common/cortex_m.h',
  'common/device.h',
  'common/runtime.h',
  'faults/fault.h',
  'features/feature.h',
  'features/relocation.h',
  'field_unit/kernel.h',
  'hardware/hardware.h',
  'obstacles/obstacle.h',
  'recorder/recorder.h',
  'recorder/sample/board.h',
  'scheduler/kernel.h',
)

firmware_flags = [
  '-std=gnu17',
  '-Os',
  '-g',
  '-Wall',
  '-Wextra',
  '-Werror',
  '-mthumb',
  '-masm-syntax-unified',
  '-ffreestanding',
  '-nostdlib',
  '-ffunction-sections',
  '-fdata-sections',
  '-Wl,--gc-sections',
  '-Wl,--fatal-warnings',
  # Backtraces show every caller, under the name it has in the source.
  '-fno-optimize-sibling-calls',
  '-fno-ipa-cp',
  '-fno-ipa-icf',
  '-fno-ipa-sra',
  '-fno-partial-inlining',
  '-I@CURRENT_SOURCE_DIR@',
]

# Paths in an image are relative to the top of the source tree. GCC 12 passes
# only the second option on to the assembler.
foreach option : ['-ffile-prefix-map=', '-fdebug-prefix-map=']
  firmware_flags += [
    option + meson.project_build_root() + '=.',
    option + '@CURRENT_SOURCE_DIR@=firmware',
  ]
endforeach

samples_folder = 'share/ringside/samples'
firmware_images = []
firmware_elves = {}
foreach name, program : firmware_programs
  memory = files(program.get('memory', 'common/memory.ld'))
  elf = custom_target(
    name + '.elf',
    input: [program['sources'], firmware_runtime],
    output: name + '.elf',
    command: [
      arm_gcc,
      firmware_flags,
      firmware_cores[program['core']],
      program.get('flags', []),
      ['-T', memory, '-T', firmware_sections],
      ['@INPUT@', '-lgcc', '-o', '@OUTPUT@'],
    ],
    depend_files: firmware_headers,
    install: true,
    install_dir: samples_folder,
  )
  firmware_images += elf
  firmware_elves += {name: elf}
endforeach

foreach suffix, format : {'bin': 'binary', 'hex': 'ihex', 'srec': 'srec'}
  firmware_images += custom_target(
    'serial_parser.' + suffix,
    input: firmware_elves['serial_parser'],
    output: 'serial_parser.' + suffix,
    command: [arm_objcopy, '-O', format, '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: samples_folder,
  )
endforeach

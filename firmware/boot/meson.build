# Programs that are hard to start.

firmware_cores += {'m23': ['-mcpu=cortex-m23'], 'm55': ['-mcpu=cortex-m55']}

foreach name, core : {
  'alarm': 'm3',
  'error_loop': 'm3',
  'handshake': 'm3',
  'm55': 'm55',
  'missing_bank': 'm3',
  'mpu_regions': 'm7',
  'priority_bits': 'm3',
  'probe': 'm3',
  'self_copy': 'm3',
  'semihosting': 'm3',
  'stuck': 'm3',
  'timeouts': 'm3',
  'two_banks': 'm3',
  'unknown_rom': 'm3',
}
  firmware_programs += {
    'boot_' + name: {'core': core, 'sources': [f'boot/@name@.c']},
  }
endforeach

# The source, the core, and where flash and RAM are.
foreach name, row : {
  'after_header': ['plain', 'm4f', '0x8020', '0x20000000'],
  'external': ['plain', 'm7', '0x60002000', '0x80000000'],
  'low_ram': ['plain', 'm0plus', '0x10000000', '0x08020000'],
  'lpc': ['lpc', 'm3', '0', '0x10000000'],
  'm23': ['plain', 'm23', '0', '0x20000000'],
  'nrf52': ['nrf52', 'm4f', '0', '0x20000000'],
  'rp2040': ['rp2040', 'm0plus', '0x10000100', '0x20000000'],
  'rp2350': ['rp2350', 'm33', '0x10000000', '0x20000000'],
}
  firmware_programs += {
    'boot_' + name: {
      'core': row[1],
      'sources': ['boot/@0@.c'.format(row[0])],
      'flags': ['-Wl,--defsym=FLASH_AT=@0@,--defsym=RAM_AT=@1@'.format(row[2], row[3])],
      'memory': 'boot/placed.ld',
    },
  }
endforeach

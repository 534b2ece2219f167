# Programs that crash only on hardware that cannot exist.
foreach name : [
  'blinky',
  'enables',
  'event',
  'gives_up',
  'idle_source',
  'no_dma',
  'offset',
  'recursion',
  'remaining',
  'setting',
  'steered',
]
  firmware_programs += {
    'hardware_' + name: {'core': 'm3', 'sources': files(name + '.c')},
  }
endforeach

firmware_programs += {
  'hardware_watchdog': firmware_programs['hardware_blinky'] + {
    'flags': ['-DWATCHDOG'],
  },
}

# Programs for the checks of memory, with bugs and without. Where all variables
# share a section, GCC reaches them from one anchor.
foreach build, how : {
  'plain': {'core': 'm3', 'flags': ['-O0']},
  'small': {'core': 'm0', 'flags': ['-fno-data-sections']},
  'fast': {'core': 'm4f', 'flags': ['-O3', '-fno-data-sections', '-fno-aggressive-loop-optimizations']},
}
  foreach name : ['bugs', 'idioms', 'packets']
    firmware_programs += {
      f'checks_@name@_@build@': how + {
        'sources': [f'checks/@name@.c', 'checks/library.c'],
      },
    }
  endforeach
endforeach

# Only the overflow of `name`, its symptoms, and the read past it.
firmware_programs += {
  'checks_global': {
    'core': 'm3',
    'sources': ['checks/bugs.c', 'checks/library.c'],
    'flags': ['-fno-data-sections', '-DCOMMANDS=0x39'],
  },
}

firmware_programs += {
  'checks_habit': {'core': 'm3', 'sources': ['checks/habit.c', 'checks/library.c']},
}

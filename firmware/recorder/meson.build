recorded_node = {
  'core': 'm0',
  'sources': files('recorder.c', 'sample/mps2.c', 'sample/node.c'),
  'memory': 'board_echo/mps2-an385.ld',
}

firmware_programs += {
  'recorded_node': recorded_node,
  # Its buffer overflows.
  'recorded_node_cramped': recorded_node + {'flags': ['-DBUFFER_SIZE=192']},
}

system_programs += {
  'campaign': {
    'sources': files(
      '../cluster/slurm_test.cc',
      'commands_test.cc',
      'survival_test.cc',
    ),
    'depends': [firmware_images, process_subjects, vhost_backends],
  },
}

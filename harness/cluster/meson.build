cold_sources += files('slurm.cc')

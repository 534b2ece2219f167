hot_sources += files(
  'afl_client.cc',
  'afl_files.cc',
  'afl_job.cc',
  'campaign.cc',
  'fleet.cc',
  'folder_watch.cc',
  'harvest.cc',
  'inspector.cc',
  'scratch.cc',
  'seeds.cc',
  'sources.cc',
  'status_writer.cc',
  'store.cc',
  'timetable.cc',
)

cold_sources += files(
  'baseline.cc',
  'ci_run.cc',
  'claim.cc',
  'folder.cc',
  'junit.cc',
  'merge.cc',
  'review.cc',
  'runner.cc',
  'self_test.cc',
)

campaign_sources = files(
  'afl_files.cc',
  'afl_job.cc',
  'campaign.cc',
  'folder.cc',
  'inspector.cc',
  'review.cc',
)
campaign_commands = files('../cli/fuzz.cc', '../cli/progress.cc')
campaign_dependencies = [dependency('pugixml')]

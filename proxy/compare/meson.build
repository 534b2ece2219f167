compare = declare_dependency(
  link_with: static_library(
    'compare',
    'guide.cc',
    'log.cc',
    'shared.cc',
    dependencies: proxy,
  ),
  dependencies: proxy,
)

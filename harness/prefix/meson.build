prefix_sources = files('tree.cc')

subdir('checks')
subdir('config')
subdir('image')
subdir('search')

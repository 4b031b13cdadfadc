subdir('markword')
subdir('bench')

subdir('bench')
subdir('markword')

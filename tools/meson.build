subdir('markword')
if get_option('tests')
  subdir('bench')
endif

# The packaging lane builds these from outside. Here they only give the linter their flags.
foreach source : ['c_user.c', 'cpp_user.cpp', 'deadlock.c', 'early_library.c', 'early_user.c']
  static_library(source.split('.')[0], 'consumer' / source,
    dependencies: markword_dep,
    build_by_default: false,
  )
endforeach

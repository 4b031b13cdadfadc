symbol_versions = custom_target(
  output: ['symbol_versions.hpp', 'preload.map'],
  command: [
    find_program('symbol_versions.py'), find_program('readelf'), '@OUTPUT@',
    meson.get_compiler('c').cmd_array(),
  ],
)

preload_sources = files('cond.cpp', 'glibc.cpp', 'mutex.cpp', 'rwlock.cpp')

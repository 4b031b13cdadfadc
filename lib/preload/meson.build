symbol_versions = custom_target(
  output: ['symbol_versions.hpp', 'preload.map', 'runtime.map'],
  command: [
    find_program('symbol_versions.py'), find_program('readelf'), '@OUTPUT@',
    meson.get_compiler('c').cmd_array(),
  ],
)

lock_function_sources = files('cond.cpp', 'mutex.cpp', 'rwlock.cpp', 'timed_calls.cpp')
preload_sources = lock_function_sources + files(
  '../base/loaded_object.cpp',
  'libc_waits.cpp',
  'library_waits.cpp',
  'probes.cpp',
  'redirection.cpp',
  'sharing.cpp',
  'start.cpp',
)

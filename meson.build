project('markword', 'c', 'cpp',
  version: '2.0.0',
  meson_version: '>= 0.61',
  default_options: [
    'c_std=gnu11', 'cpp_std=c++20', 'warning_level=2', 'buildtype=debugoptimized',
    # Most compile time goes to library headers, so the runtime, the command and the tests make one
    # unit of each target. Private names must be unique within a target.
    'unity_size=100',
  ],
)

subdir('arch')
subdir('futex')
subdir('lib')

# A project that embeds markword gets the libraries alone, and needs no other dependency.
if not meson.is_subproject()
  if get_option('tools')
    subdir('tools')
  endif
  subdir('man')
  if get_option('tests')
    subdir('docs/examples')
    subdir('tests')
  endif
endif

project('markword', 'c', 'cpp',
  version: '2.0.0',
  meson_version: '>= 0.63',
  default_options: [
    'c_std=gnu11', 'cpp_std=c++20', 'warning_level=2', 'buildtype=debugoptimized',
    # Most compile time goes to library headers, so the runtime, the command and the tests make one
    # unit of each target. Private names must be unique within a target.
    'unity_size=100',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
if host_machine.system() != 'linux' or cpp.sizeof('void*') != 8
  error('markword needs 64-bit Linux')
elif not cpp.has_type('struct dl_find_object', prefix: '#include <dlfcn.h>')
  error('markword is built with the headers of glibc 2.35 or later, though it then runs on 2.28')
endif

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

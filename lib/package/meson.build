# How other projects find the library: as a Meson subproject, by pkg-config and by CMake.

# Copies of the runtime find each other by their dynamic symbols, so a program has to export those
# of a static one. They are named one by one, as neither pkg-config nor gold passes on a pattern.
static_link_args = ['-Wl,-z,nodelete']
foreach word : import('fs').read('../markword.map').split()
  if word.startswith('mw_') and not word.contains('*') and not word.contains('[')
    static_link_args += '-Wl,--export-dynamic-symbol=' + word.strip(';')
  endif
endforeach

is_static = library_kind == 'static'
usual_lib = is_static ? markword_static_lib : markword_lib
usual_link_args = is_static ? static_link_args : []

markword_dep = declare_dependency(
  include_directories: public_inc,
  link_with: usual_lib,
  link_args: usual_link_args,
)
meson.override_dependency('markword', markword_dep)

import('pkgconfig').generate(usual_lib,
  description: 'A Java-style monitor in eight bytes',
  libraries: usual_link_args,
  libraries_private: library_kind == 'both' ? static_link_args : [],
)

foreach name : ['markword-config.cmake', 'markword-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'version': meson.project_version(),
      'major': major_version,
      'kind': library_kind,
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
      'static_link_args': ';'.join(static_link_args),
    },
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake/markword',
  )
endforeach

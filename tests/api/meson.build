user_deps = [markword_dep, dependency('threads')]

# Tests that compile a program themselves find this build as a user finds an install.
user_env = environment({'LD_LIBRARY_PATH': import('fs').parent(markword_lib.full_path())})
user_env.prepend('PKG_CONFIG_PATH', meson.project_build_root() / 'meson-uninstalled')

foreach name : ['depth_limit', 'guard']
  program = executable(name, name + '.c',
    c_args: '-fexceptions',
    include_directories: internal_inc,
    dependencies: user_deps,
  )
  test(name, program, suite: 'api')
endforeach

foreach name : ['frozen_thread', 'destroy_race']
  test(name, executable(name, name + '.c', dependencies: [markword_dep, case_dep]), suite: 'api')
endforeach

# The flag has GCC on x86-64 keep the thread pointer in a register, as other compilers do unasked.
moving_fiber = executable('moving_fiber', 'moving_fiber.c',
  c_args: meson.get_compiler('c').get_supported_arguments('-mno-tls-direct-seg-refs'),
  dependencies: [markword_dep, case_dep],
)
test('moving_fiber', moving_fiber, suite: 'api')

copies = executable('copies', 'copies.c',
  c_args: '-D_GNU_SOURCE',
  include_directories: internal_inc,
  dependencies: [user_deps, meson.get_compiler('c').find_library('dl')],
)
test('copies', copies, args: markword_lib, suite: 'api')
test('copies under the preload', copies,
  args: markword_lib,
  env: {'LD_PRELOAD': 'libmarkword-preload.so'},
  depends: preload_lib,
  suite: 'api',
)

plugins = []
foreach visibility : ['default', 'inlineshidden']
  plugins += shared_module(visibility + '_plugin', 'class_monitor_plugin.cpp',
    gnu_symbol_visibility: visibility,
    dependencies: markword_dep,
  )
endforeach
class_monitor_host = executable('class_monitor_host', 'class_monitor_host.cpp',
  dependencies: [markword_dep, meson.get_compiler('cpp').find_library('dl')],
)
test('class_monitor', class_monitor_host, args: plugins, suite: 'api')

check_sanitized = find_program('check-sanitized')
test('thread sanitizer', check_sanitized,
  args: [files('sanitized_program.cpp'), 'markword', meson.get_compiler('cpp').cmd_array(), '-std=c++17'],
  env: user_env,
  depends: markword_lib,
  suite: 'api',
  timeout: 300,
)

test('examples', find_program('check-examples'),
  args: meson.project_build_root() / 'docs/examples',
  depends: examples,
  suite: 'api',
)

if not meson.is_cross_build()
  foreach cc, cxx : {'gcc': 'g++', 'clang': 'clang++'}
    test('headers with ' + cc, find_program('check-headers'), args: [cc, cxx], suite: 'api')
  endforeach
  foreach suffix, compiler : {'c': ['clang'], 'cpp': ['clang++', '-std=c++17']}
    program = executable('annotated_' + suffix, 'annotated.' + suffix,
      dependencies: user_deps,
      override_options: ['debug=false', 'optimization=0'],
    )
    test('annotated.' + suffix, program, suite: 'api')
    test('annotations in ' + suffix, find_program('check-annotations'),
      args: [files('annotated.' + suffix), compiler],
      env: user_env,
      depends: markword_lib,
      suite: 'api',
      timeout: 120,
    )
  endforeach
endif

late_dlopen = executable('late_dlopen', 'late_dlopen.c',
  include_directories: public_inc,
  dependencies: case_dep,
)
late_libraries = [
  shared_module('late_plugin', 'late_plugin.c', dependencies: markword_dep),
  shared_module('tls_hog', 'tls_hog.c'),
]
foreach state : openable_args.length() > 0 ? ['room', 'full'] : []
  test('late dlopen, ' + state, late_dlopen, args: [late_libraries, state], suite: 'api')
endforeach

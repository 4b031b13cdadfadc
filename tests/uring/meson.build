if not liburing.found()
  subdir_done()
endif

uring_tests = executable('uring_tests',
  'coroutine_test.cpp', 'main.cpp', 'race_test.cpp', 'request_test.cpp', 'ring_test.cpp',
  'seccomp_test.cpp',
  dependencies: [checked_dep, liburing, dependency('gtest')],
  kwargs: unit_settings,
)
test('io_uring', uring_tests, suite: 'unit', timeout: 300)

time_namespace = executable('time_namespace', 'time_namespace.c',
  dependencies: [markword_dep, case_dep, liburing],
)
test('io_uring in a time namespace', time_namespace, suite: 'api')

headers_plugin = shared_module('headers_plugin', 'headers_plugin.cpp',
  dependencies: [markword_dep, liburing],
  override_options: quick_to_build,
)
test('headers make no unique symbol', find_program('sh'),
  args: ['-c', 'symbols=$(readelf -W --dyn-syms "$0") && ! echo "$symbols" | grep UNIQUE', headers_plugin],
  suite: 'api',
)

test('io_uring server', find_program('check-server'), args: uring_server, suite: 'api', timeout: 120)

test('io_uring thread sanitizer', check_sanitized,
  args: [
    files('sanitized_program.c'), 'markword liburing', meson.get_compiler('c').cmd_array(),
  ],
  env: user_env,
  depends: markword_lib,
  suite: 'api',
  timeout: 300,
)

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

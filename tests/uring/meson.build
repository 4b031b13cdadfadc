liburing = dependency('liburing', version: '>= 2.3', required: not meson.is_cross_build())
if not liburing.found()
  subdir_done()
endif

uring_tests = executable('uring_tests',
  'main.cpp', 'request_test.cpp', 'ring_test.cpp',
  dependencies: [markword_dep, liburing, dependency('gtest')],
  kwargs: unit_settings,
)
test('io_uring', uring_tests, suite: 'unit', timeout: 300)

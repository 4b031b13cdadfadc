pthread_program = executable('pthread_program', 'pthread_program.c',
  dependencies: dependency('threads'),
)
monitor_program = executable('monitor_program', '../api/sanitized_program.cpp',
  dependencies: user_deps,
)
test('race detectors', python,
  args: [files('race_detectors_test.py'), preload_lib, pthread_program, monitor_program],
  suite: 'programs',
  timeout: 600,
)

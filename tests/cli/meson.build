scenes = executable('scenes', 'scenes.cpp',
  include_directories: internal_inc,
  dependencies: dependency('threads'),
)
linked_scenes = executable('linked_scenes', 'linked_scenes.cpp',
  include_directories: internal_inc,
  dependencies: [markword_dep, dependency('threads'), meson.get_compiler('cpp').find_library('dl')],
)
filtered = executable('filtered', 'filtered.c', dependencies: case_dep)
locker = executable('locker', 'locker.c', dependencies: case_dep)

command_env = environment({
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_BINDIR': get_option('bindir'),
  'TEST_COMMAND': markword_exe.full_path(),
  'TEST_FILTERED': filtered.full_path(),
  'TEST_LIBDIR': get_option('libdir'),
  'TEST_LINKED_SCENES': linked_scenes.full_path(),
  'TEST_LOCKER': locker.full_path(),
  'TEST_PRELOAD': preload_lib.full_path(),
  'TEST_SCENES': scenes.full_path(),
})
foreach name : ['compare', 'completion', 'dump', 'info', 'manual', 'rollout', 'root', 'run', 'sandbox']
  test(name, find_program('python3'),
    args: files(name + '_test.py'),
    env: command_env,
    depends: [markword_exe, preload_lib, scenes, linked_scenes, filtered, locker],
    suite: 'cli',
    timeout: 300,
  )
endforeach

foreach suite, classes : {'cli': ['Measures', 'Failures', 'Signals'], 'programs': ['Redis']}
  test('compare servers', find_program('python3'),
    args: [files('server_test.py'), classes],
    env: command_env,
    depends: [markword_exe, preload_lib],
    suite: suite,
    timeout: 300,
  )
endforeach

test('dump', find_program('python3'),
  args: files('dump_scale_test.py'),
  env: command_env,
  depends: [markword_exe, preload_lib, scenes],
  suite: 'scale',
  timeout: 300,
)

comparison_test = executable('comparison_test', 'comparison_test.cpp',
  dependencies: [command_dep, dependency('gmock'), dependency('gtest', main: true)],
  override_options: quick_to_build,
)
test('comparison', comparison_test, suite: 'cli')

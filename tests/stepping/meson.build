if host_machine.cpu_family() == 'x86_64' and not meson.is_cross_build()
  stepping_test = executable('stepping_test', 'stepping_test.cpp',
    dependencies: [markword_dep, dependency('gtest', main: true)],
    kwargs: unit_settings,
  )
  test('every instruction', stepping_test,
    env: {'LD_PRELOAD': import('fs').name(preload_lib.full_path()),
          'LD_LIBRARY_PATH': import('fs').parent(preload_lib.full_path())},
    depends: preload_lib,
    suite: 'stepping',
    timeout: 300,
  )
endif

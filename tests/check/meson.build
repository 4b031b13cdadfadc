check_settings = {
  'include_directories': include_directories('../preload/support'),
  'c_args': '-D_GNU_SOURCE',
}
check_deps = [dependency('threads'), meson.get_compiler('c').find_library('dl')]
check_scenes = executable('scenes',
  'scene.c', 'lifetimes.c', 'misuse.c', 'orders.c', 'processes.c', 'rwlocks.c',
  dependencies: check_deps,
  override_options: ['debug=true', 'optimization=1'],
  kwargs: check_settings,
)
check_linked = executable('linked_scenes', 'scene.c', 'linked.cpp',
  dependencies: [check_deps, markword_dep, liburing],
  override_options: ['debug=true', 'optimization=0'],
  kwargs: check_settings,
)
check_plugin = shared_module('plugin', 'plugin.c')

check_env = environment({
  'PYTHONDONTWRITEBYTECODE': '1',
  'TEST_COMMAND': markword_exe.full_path(),
  'TEST_LINKED_SCENES': check_linked.full_path(),
  'TEST_PLUGIN': check_plugin.full_path(),
  'TEST_PRELOAD': preload_lib.full_path(),
  'TEST_SCENES': check_scenes.full_path(),
})

# The checker has to keep the preload's promises, and to find no fault where these have none.
foreach name : hard_on_the_recorder + ['c11_threads', 'fork_without_handlers', 'jump_out_of_cond_wait',
                                       'locks_before_main', 'seccomp_kills_on_optional_calls']
  test(name + ' checked', markword_exe,
    args: ['check', '--', run_case.full_path(), preload_cases[name], preload_lib],
    depends: follow_lib,
    suite: name == 'locks_in_tls_destructors' ? 'check' : 'matrix',
    timeout: 60)
endforeach

foreach name, suite : {'scenes': 'check', 'command': 'check', 'memory': 'scale'}
  test('check-' + name, find_program('python3'),
    args: files(name + '_test.py'),
    env: check_env,
    depends: [markword_exe, preload_lib, check_scenes, check_linked, check_plugin],
    suite: suite,
    timeout: 300,
  )
endforeach

gdb_states = executable('states', 'states.cpp',
  include_directories: internal_inc,
  dependencies: user_deps,
  override_options: ['debug=true', 'optimization=0'],
)
test('gdb', find_program('check-printer'),
  args: [gdb_states, markword_lib, meson.project_build_root()],
  suite: 'api',
  timeout: 120,
)

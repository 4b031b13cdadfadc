no_bytecode = {'PYTHONDONTWRITEBYTECODE': '1'}

test('pages', find_program('check-pages'), args: markword_lib, env: no_bytecode, suite: 'manual')

test('examples', find_program('check-examples'),
  args: meson.project_build_root(),
  env: no_bytecode,
  depends: [markword_exe, markword_lib, preload_lib, follow_lib],
  suite: 'manual',
  timeout: 300,
)

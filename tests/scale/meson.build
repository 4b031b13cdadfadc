scale = executable('scale', 'scale.c', dependencies: [case_dep, markword_dep])
foreach shape : ['live-threads', 'threads-in-turn', 'many-locks', 'locks-held']
  test(shape, scale, args: shape, env: under_preload, depends: preload_lib, suite: 'scale',
    timeout: 300)
endforeach

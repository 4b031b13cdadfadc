scale = executable('scale', 'scale.c', dependencies: [case_dep, markword_dep])
foreach shape : ['live-threads', 'threads-in-turn', 'many-locks', 'locks-held']
  test(shape, scale, args: shape, env: under_preload, depends: preload_lib, suite: 'scale',
    timeout: 300)
endforeach

# Waiters that are many, or cannot run, must not hold others up.
foreach name : [
  'broadcast_after_real_time_waiter',
  'lone_writer_starves_no_reader',
  'reads_leave_a_waiting_writer_asleep',
  'real_time_waiter_does_not_spin',
  'starved_waiter_holds_nobody_up',
  'time_outs_wake_no_herd',
]
  test(name, executable(name, 'scheduler' / name + '.c', dependencies: [case_dep, markword_dep]),
    env: under_preload, depends: preload_lib, suite: 'scale', is_parallel: false, timeout: 120)
endforeach

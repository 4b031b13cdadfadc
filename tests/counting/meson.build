# Built and run by its lane, from the explorer's copy of the runtime.
counted_locks = static_library('counted-locks', 'locks.cpp', symbol_versions[0],
  include_directories: internal_inc,
  build_by_default: false,
  kwargs: instrumented,
)

counted_calls = []
foreach name : [
  'syscall', 'clock_gettime', 'sched_getcpu', 'getcpu', 'pthread_getcpuclockid',
  '_pthread_cleanup_push', '_pthread_cleanup_pop', '__tsan_atomic_signal_fence',
]
  counted_calls += '-Wl,--wrap=' + name
endforeach

executable('count', '../explorer/fiber.cpp', '../explorer/hooks.cpp',
  'caches.cpp', 'kernel.cpp', 'machine.cpp', 'targets.cpp', 'workloads.cpp',
  include_directories: internal_inc,
  link_whole: [real_protocol, real_policy, counted_locks],
  link_args: counted_calls,
  build_by_default: false,
  kwargs: plain,
)

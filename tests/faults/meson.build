# The ways in which a NUMA call can fail are in ../numa.
under_preload = [
  'LD_LIBRARY_PATH=' + meson.project_build_root() / 'lib',
  'LD_PRELOAD=libmarkword-preload.so',
  'LOCKS_COME_FROM=libmarkword-preload',
  'MARKWORD_TRUSTED_FILTERS=1000',
]
fault_dep = declare_dependency(
  link_with: static_library('unwatched', 'unwatched.cpp', include_directories: internal_inc),
  dependencies: case_dep,
)

inject = executable('inject', 'inject.c', dependencies: fault_dep)
foreach fault : [
  'chunks-refused',
  'futex-interrupted',
  'futex-returns-early',
  'membarrier-missing',
  'membarrier-refused-later',
  'priority-refused',
  'wipe-on-fork-missing',
]
  test(fault, inject, args: [fault, 'env', under_preload, torture, '0', '1'],
    depends: preload_lib, suite: 'faults', timeout: 120)
endforeach

# Only an owner that is running is sent a signal, which needs a CPU for each side.
foreach fault : ['handler-refused', 'signal-lost', 'signal-refused']
  test(fault, inject,
    args: [
      fault, 'env', under_preload, 'MARKWORD_BIAS_AFTER=0', 'MARKWORD_REVOCATION=signal',
      preload_cases['takeover_while_owner_is_locking'],
    ],
    depends: preload_lib, suite: 'faults', is_parallel: false, timeout: 120)
endforeach

foreach name : [
  'barrier_refused',
  'fork_in_slow_paths',
  'jumps_leave_nothing',
  'moved_while_read',
  'pools_exhausted',
  'slow_mapping',
]
  test(name, run_case,
    args: [executable(name, name + '.c', dependencies: [fault_dep, markword_dep]), preload_lib],
    suite: 'faults', timeout: 120)
endforeach

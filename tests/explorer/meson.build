# Built and run by the lanes, so nothing here is a Meson test.
explorer_settings = {
  'include_directories': [internal_inc, include_directories('pch')],  # For clang-tidy.
  'cpp_pch': 'pch/standard_headers.hpp',
  'build_by_default': false,
}
generic_args = runtime_args + ['-DMW_INTERNAL_GENERIC_PORT', '-DMW_CHECK_MOVES', '-g1']
instrumented = {
  'cpp_args': generic_args + ['-fsanitize=thread', '-include', meson.current_source_dir() / 'pthread_face.hpp'],
  'override_options': ['b_lto=false', 'debug=false', 'optimization=1'],
}

# A copy of the runtime and of the interposer on the generic port. tests/counting links it too.
real_protocol = static_library('real-protocol', sources_but_policy, lock_function_sources,
  symbol_versions[0], 'expected_glibc.cpp',
  kwargs: explorer_settings + instrumented,
)
scenarios = static_library('scenarios', symbol_versions[0],
  'await_scenarios.cpp',
  'bias_scenarios.cpp',
  'condition_scenarios.cpp',
  'main.cpp',
  'many_cpu_scenarios.cpp',
  'monitor_scenarios.cpp',
  'mutex_scenarios.cpp',
  'object_scenarios.cpp',
  'revocation_scenarios.cpp',
  'rwlock_scenarios.cpp',
  'scenario.cpp',
  kwargs: explorer_settings + instrumented,
)
# These need more of the simulation than world.hpp offers.
simulated_scenarios = static_library('simulated-scenarios', symbol_versions[0],
  'fork_scenarios.cpp',
  'frozen_scenarios.cpp',
  'ring_scenarios.cpp',
  kwargs: explorer_settings + instrumented,
)
real_policy = static_library('real-policy', policy_sources, symbol_versions[0],
  kwargs: explorer_settings + instrumented,
)

simulated = []
foreach name : [
  'syscall', 'clock_gettime', 'sched_getcpu', 'getcpu', 'sigaction',
  'pthread_getcpuclockid', 'pthread_setcanceltype', 'pthread_testcancel',
  '_pthread_cleanup_push', '_pthread_cleanup_pop', 'pthread_atfork',
]
  simulated += '-Wl,--wrap=' + name
endforeach

plain = {
  'cpp_args': generic_args,
  'override_options': ['b_lto=false', 'debug=false', 'optimization=2'],
}
simulation = static_library('simulation',
  'arena.cpp', 'fiber.cpp', 'history.cpp', 'hooks.cpp', 'kernel.cpp', 'memory.cpp', 'process.cpp',
  'promise.cpp', 'races.cpp', 'ring.cpp', 'scheduler.cpp', 'simulated_world.cpp', 'trace.cpp',
  'weakening.cpp',
  kwargs: explorer_settings + plain,
)
random_policy = static_library('random-policy', 'random_policy.cpp', kwargs: explorer_settings + plain)

litmus = static_library('litmus', 'litmus.cpp',
  include_directories: internal_inc,
  build_by_default: false,
  kwargs: instrumented,
)

foreach name, parts : {
  'explore': [scenarios, simulated_scenarios, real_policy],
  'explore-at-random': [scenarios, simulated_scenarios, random_policy],
  'litmus': [litmus, real_policy],
}
  executable(name,
    link_whole: [real_protocol, parts, simulation],
    link_args: simulated,
    override_options: ['b_lto=false'],
    pie: true,
    build_by_default: false,
  )
endforeach

# The same objects, on real threads and with the real ThreadSanitizer.
executable('on-threads', 'real_world.cpp',
  include_directories: internal_inc,
  link_whole: [real_protocol, scenarios, real_policy],
  link_args: ['-fsanitize=thread', '-Wl,--wrap=syscall'],
  dependencies: dependency('threads'),
  override_options: ['b_lto=false', 'debug=false', 'optimization=1'],
  build_by_default: false,
)

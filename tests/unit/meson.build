# Other builds of the runtime link these too. They need internal_inc and GoogleTest's main.
unit_test_sources = files(
  'api/cpp_api_test.cpp',
  'api/rwlock_test.cpp',
  'api/synchronized_test.cpp',
  'base/options_test.cpp',
  'monitor/await_test.cpp',
  'monitor/entry_test.cpp',
  'monitor/jump_test.cpp',
  'monitor/object_test.cpp',
  'monitor/property_test.cpp',
  'monitor/revocation_test.cpp',
  'monitor/state_test.cpp',
  'monitor/wait_test.cpp',
  'queue/wake_order_test.cpp',
)

unit_settings = {
  'include_directories': internal_inc,
  'override_options': quick_to_build,
}

unit_tests = executable('unit_tests', unit_test_sources,
  dependencies: [checked_dep, dependency('gtest', main: true)],
  kwargs: unit_settings,
)
test('monitor', unit_tests, suite: 'unit', timeout: 300)

two_cpus_test = executable('two_cpus_test', 'monitor/two_cpus_test.cpp',
  dependencies: [checked_dep, dependency('gtest')],
  kwargs: unit_settings,
)
test('two cpus', two_cpus_test, suite: 'unit', is_parallel: false, timeout: 120)

inner_tests = executable('inner_tests',
  'base/sieve_test.cpp', 'observe/recorder_test.cpp', 'policy/bias_budget_test.cpp',
  'queue/lease_test.cpp', 'queue/runs_test.cpp', 'uring/request_index_test.cpp',
  cpp_args: '-DMW_CHECK_MOVES',
  objects: checked_lib.extract_all_objects(recursive: false),
  dependencies: dependency('gtest', main: true),
  kwargs: unit_settings,
)
test('from the inside', inner_tests, suite: 'unit')

observer_test = executable('observer_test', 'observe/observer_test.cpp',
  cpp_args: '-fno-rtti',
  link_args: '-Wl,--no-as-needed',
  link_with: checked_preload,
  dependencies: [checked_dep, dependency('gtest', main: true)],
  kwargs: unit_settings,
)
test('observer', observer_test, suite: 'unit')

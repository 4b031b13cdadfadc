# Other builds of the runtime link these too. They need internal_inc and GoogleTest's main.
unit_test_sources = files(
  'cpp_api_test.cpp',
  'entry_test.cpp',
  'options_test.cpp',
  'property_test.cpp',
  'revocation_test.cpp',
  'state_test.cpp',
  'wait_test.cpp',
  'wake_order_test.cpp',
)

unit_settings = {
  'include_directories': internal_inc,
  'override_options': quick_to_build,
}

unit_tests = executable('unit_tests', unit_test_sources,
  dependencies: [markword_dep, dependency('gtest', main: true)],
  kwargs: unit_settings,
)
test('monitor', unit_tests, suite: 'unit', timeout: 300)

two_cpus_test = executable('two_cpus_test', 'two_cpus_test.cpp',
  dependencies: [markword_dep, dependency('gtest')],
  kwargs: unit_settings,
)
test('two cpus', two_cpus_test, suite: 'unit', is_parallel: false, timeout: 120)

bias_budget_test = executable('bias_budget_test', 'bias_budget_test.cpp',
  objects: markword_lib.extract_all_objects(recursive: false),
  dependencies: dependency('gtest', main: true),
  kwargs: unit_settings,
)
test('bias budget', bias_budget_test, suite: 'unit')

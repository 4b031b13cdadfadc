# These look inside the runtime, so they contain it.
numa_settings = {
  'objects': markword_lib.extract_all_objects(recursive: false),
  'link_whole': static_library('machine', 'machine.cpp', include_directories: internal_inc),
  'include_directories': internal_inc,
  'dependencies': dependency('gtest', main: true),
  'override_options': quick_to_build,
}

numa_test = executable('numa_test', 'startup_test.cpp', 'turn_test.cpp', kwargs: numa_settings)
# The runtime must not have reserved memory on the real nodes before a test starts it again.
test('pretended nodes', numa_test, env: ['MARKWORD_NUMA=off'], timeout: 120)

executable('guest_test', 'guest_test.cpp', kwargs: numa_settings, build_by_default: false)

fast_paths = executable('fast_paths', 'fast_paths.c', dependencies: [markword_dep, case_dep])
test('biased path', fast_paths, suite: 'ports')

# Other builds add calls to the fast paths, or leave them out of line.
is_plain = get_option('optimization') in ['2', '3'] and get_option('b_sanitize') == 'none'
if is_plain and host_machine.cpu_family() in ['x86_64', 'aarch64']
  test('disassembly', python,
    args: [
      files('disassembly_test.py'), host_machine.cpu_family(), find_program('objdump').full_path(),
      fast_paths, preload_lib,
    ],
    suite: 'ports',
  )
endif

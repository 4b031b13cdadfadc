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

  protection = {'x86_64': '-fcf-protection=full', 'aarch64': '-mbranch-protection=standard'}
  protected = []
  foreach name, sources : {
    'runtime': runtime_sources,
    'preload': [preload_sources, symbol_versions[0]],
    'follow': files('../../lib/observe/profile/follow.cpp'),
    'newer-libc': files(
      '../../lib/runtime/newer_libc.cpp', '../../lib/observe/profile/string_functions.cpp',
      '../../arch/tls_get_addr.cpp',
    ),
  }
    protected += static_library('protected-' + name, sources,
      include_directories: internal_inc,
      cpp_args: runtime_args + protection[host_machine.cpu_family()],
      override_options: quick_to_build,
    )
  endforeach
  test('branch protection', python,
    args: [
      files('branch_protection_test.py'), host_machine.cpu_family(),
      find_program('objdump').full_path(), find_program('readelf').full_path(), protected,
    ],
    suite: 'ports',
  )
endif

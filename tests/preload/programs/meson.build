real_programs = [
  'allocators',
  'gdb',
  'kyoto_cabinet',
  'memcached',
  'node',
  'pigz',
  'rocksdb',
  'sqlite',
  'strace',
  'valgrind',
]
if is_variable('sqlite_workload')
  foreach name : real_programs
    test(name, python,
      args: [
        files('programs_test.py'), 'Programs.test_' + name,
        preload_lib, probe, sqlite_workload, preload_cases['fork_at_any_moment'],
      ],
      suite: 'programs',
      timeout: 240,
    )
  endforeach
endif

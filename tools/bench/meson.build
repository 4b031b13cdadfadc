# Every dependency here is optional: the benchmark command reports what was not built.
bench_threads = dependency('threads')

bench_sqlite = dependency('sqlite3', required: false)
if bench_sqlite.found()
  # Always with debug information: it is also the profiler's example.
  sqlite_workload = executable('sqlite-workload', 'programs/sqlite_workload.c',
    c_args: '-g',
    dependencies: [bench_sqlite, bench_threads],
  )
endif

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

# The rest is built on request: `ninja benchmark-programs`.
bench_cpp = meson.get_compiler('cpp')
bench_programs = bench_sqlite.found() ? [sqlite_workload] : []

bench_leveldb = bench_cpp.find_library('leveldb', has_headers: 'leveldb/db.h', required: false)
if bench_leveldb.found()
  bench_programs += executable('leveldb-workload', 'programs/leveldb_workload.cpp',
    dependencies: [bench_leveldb, bench_threads],
    build_by_default: false,
  )
endif

google_benchmark = dependency('benchmark', required: false)
if google_benchmark.found()
  bench_harness = static_library('harness', 'micro/harness.cpp',
    dependencies: [google_benchmark, dependency('CLI11')],
    # Nothing in it is timed, and optimising the flag parser takes long.
    override_options: ['optimization=0', 'debug=false'],
    build_by_default: false,
  )
  # Name: source, library, flags.
  bench_locks = {
    'pthread': ['pthread', bench_threads, '-DMUTEX_INITIALIZER=PTHREAD_MUTEX_INITIALIZER'],
    'adaptive': ['pthread', bench_threads, '-DMUTEX_INITIALIZER=PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP'],
    'nsync': ['nsync', bench_cpp.find_library('nsync_cpp', has_headers: 'nsync.h', required: false), []],
    'abseil': ['abseil', dependency('absl_synchronization', required: false), []],
    'tbb': ['tbb', dependency('tbb', version: '>= 2021.5', required: false), []],
  }
  if is_variable('markword_dep')
    bench_locks += {'linked': ['linked', markword_dep, []]}
  endif
  foreach name, lock : bench_locks
    if lock[1].found()
      bench_programs += executable('micro-' + name, 'micro' / lock[0] + '.cpp',
        cpp_args: [lock[2], aligned_jumps],
        link_with: bench_harness,
        dependencies: [google_benchmark, bench_threads, lock[1]],
        build_by_default: false,
      )
    endif
  endforeach
endif

# The last release with biased locking.
javac = find_program('javac', version: ['>= 17', '< 18'], required: false)
if javac.found()
  bench_programs += custom_target('micro-hotspot.jar',
    input: 'micro/Synchronized.java',
    output: 'micro-hotspot.jar',
    command: [
      'sh', '-c', '"$1" -Xlint -d "$2" "$3" && jar cf "$4" -C "$2" .', 'sh',
      javac, '@PRIVATE_DIR@', '@INPUT@', '@OUTPUT@',
    ],
  )
endif

if google_benchmark.found()
  bench_programs += executable('revocation', 'revocation.cpp',
    dependencies: [markword_dep, google_benchmark, bench_threads],
    build_by_default: false,
  )
endif

bench_liburing = dependency('liburing', required: false)
if google_benchmark.found() and bench_liburing.found()
  bench_programs += executable('uring-handoff', 'uring_handoff.cpp',
    dependencies: [markword_dep, google_benchmark, bench_liburing, bench_threads],
    build_by_default: false,
  )
endif

alias_target('benchmark-programs', bench_programs, markword_exe, preload_lib)

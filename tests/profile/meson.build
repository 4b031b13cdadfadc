if meson.is_cross_build() or not is_variable('markword_exe')
  subdir_done()
endif

# Optimised and without frame pointers, as a distribution builds its programs.
planted = executable('planted', 'planted.c',
  c_args: ['-D_GNU_SOURCE', '-O2', '-g', '-fomit-frame-pointer'],
  link_args: '-Wl,--build-id',
  include_directories: '../preload/support',
  dependencies: dependency('threads'),
)
planted_linked = executable('planted-linked', 'planted_linked.cpp',
  cpp_args: ['-O0', '-g'],
  dependencies: [markword_dep, dependency('threads')],
)
hosts = executable('hosts', 'hosts.c',
  c_args: ['-D_GNU_SOURCE', '-O0', '-g', '-fno-omit-frame-pointer', '-fno-builtin'],
  include_directories: '../preload/support',
  dependencies: [dependency('threads'), meson.get_compiler('c').find_library('dl')],
  export_dynamic: true,
)
service = executable('service', 'service.c',
  c_args: ['-D_GNU_SOURCE', '-O0', '-g'],
  link_args: '-Wl,--build-id',
  include_directories: '../preload/support',
  dependencies: dependency('threads'),
)

culprits = executable('culprits', 'culprits.c',
  c_args: ['-D_GNU_SOURCE', '-O0', '-g'],
  include_directories: '../preload/support',
  dependencies: dependency('threads'),
)

sqlite = is_variable('sqlite_workload') ? [sqlite_workload] : []
profile_test = {
  'suite': 'profile',
  'timeout': 120,
  'depends': [markword_exe, preload_lib, follow_lib, culprits, hosts, planted, planted_linked, service, sqlite],
  'env': {
    'CULPRITS': culprits.full_path(),
    'HOSTS': hosts.full_path(),
    'MARKWORD': markword_exe.full_path(),
    'PLANTED': planted.full_path(),
    'PLANTED_LINKED': planted_linked.full_path(),
    'PRELOAD': preload_lib.full_path(),
    'SERVICE': service.full_path(),
    'SQLITE_WORKLOAD': sqlite.length() > 0 ? sqlite[0].full_path() : '',
    'PYTHONDONTWRITEBYTECODE': '1',
  },
}
python = find_program('python3')
test('record', python, args: files('record_test.py'), kwargs: profile_test)
test('report', python, args: files('report_test.py'), kwargs: profile_test)
foreach name : ['culprits', 'escapes', 'host', 'modules', 'namespaces', 'outputs', 'service', 'window']
  test('record ' + name, python, args: files(name + '_test.py'), kwargs: profile_test)
endforeach
test('profiling guide', python, args: files('guide_test.py'), kwargs: profile_test)
test('every kind of wait', python, args: files('waits_test.py'), kwargs: profile_test + {'suite': 'programs'})
test('pprof', python, args: files('pprof_test.py'), kwargs: profile_test + {'suite': 'programs'})
test('profile costs', python, args: files('scale_test.py'), kwargs: profile_test + {'suite': 'scale', 'timeout': 300})
foreach name, class : has_probes ? {'probe notes': 'Notes', 'probes under perf': 'Perf'} : {}
  test(name, python,
    args: [files('probes_test.py'), meson.project_source_root(), meson.project_build_root(), class],
    kwargs: profile_test)
endforeach

# The recorder has to keep the preload's promises. These strain it most; a lane runs the others.
hard_on_the_recorder = [
  'cancel_in_cond_wait',
  'errno_is_preserved',
  'fork_at_any_moment',
  'locks_in_tls_destructors',
  'malloc_takes_a_mutex',
  'no_hidden_descriptors_or_handlers',
  'other_waits_keep_their_rules',
  'seccomp_allows_only_futex',
  'signal_handler_blocks_inside_wait',
  'signal_handler_locks_another_mutex',
  'tiny_thread_stacks',
]
# Two would fork at each instruction of the unwinder, and the other pin the profile.
not_recorded = ['fork_as_shared_cond_wakes', 'fork_inside_first_lock', 'mlockall_pins_little_more']
foreach name, program : preload_cases
  if name in not_recorded
    continue
  endif
  test(name + ' recorded', markword_exe,
    args: ['record', '-o', meson.current_build_dir() / name + '.profile', '--max-size=1M', '--',
           run_case.full_path(), program, preload_lib],
    depends: follow_lib,
    suite: name in hard_on_the_recorder ? 'profile' : 'matrix',
    timeout: 60)
endforeach
foreach name : ['cancel_in_cond_wait', 'errorcheck_reports_misuse', 'robust_mutex_owner_dies',
                'rwlock_errors_and_deadlines', 'signal_handler_blocks_inside_wait']
  test(name + ' recorded on glibc', markword_exe,
    args: ['record', '-o', meson.current_build_dir() / name + '.glibc.profile', '--max-size=1M',
           '--locks=glibc', '--', run_case.full_path(), preload_cases[name], preload_lib],
    depends: follow_lib,
    suite: 'profile',
    timeout: 60)
endforeach

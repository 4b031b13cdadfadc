case_dep = declare_dependency(
  compile_args: '-D_GNU_SOURCE',
  include_directories: 'support',
  link_whole: static_library('provider', 'support/provider.c', c_args: '-D_GNU_SOURCE'),
  dependencies: [dependency('threads'), meson.get_compiler('c').find_library('dl')],
)
lock_plugin = shared_module('lock_plugin', 'support/lock_plugin.c',
  name_prefix: '', c_args: '-D_GNU_SOURCE', dependencies: dependency('threads'))
subdir('cases')

option_matrix = {
  'eager-fence': ['MARKWORD_BIAS_AFTER=0', 'MARKWORD_REVOCATION=fence'],
  'eager-signal': ['MARKWORD_BIAS_AFTER=0', 'MARKWORD_REVOCATION=signal'],
  'no-bias-no-spin': ['MARKWORD_BIAS=off', 'MARKWORD_SPIN=off'],
  'one-cpu': ['one-cpu'],
}
foreach qmode : ['0', '1', '2', '3', '4']
  option_matrix += {'qmode-' + qmode: ['MARKWORD_QMODE=' + qmode]}
endforeach

# These are about EINTR and signals, where only revocation=fence makes promises.
fence_only = [
  'no_hidden_descriptors_or_handlers',
  'program_owns_every_signal',
  'sleeping_owner_sees_no_eintr',
]

run_case = find_program('run-case')
foreach name, program : preload_cases
  test(name, run_case, args: program, suite: 'glibc', timeout: 60)
  test(name, run_case, args: [program, preload_lib], suite: 'preload', timeout: 60)
  foreach label, settings : option_matrix
    if not (label == 'eager-signal' and name in fence_only)
      test(name + ' ' + label, run_case,
        args: [program, checked_preload, settings], suite: 'matrix', timeout: 60)
    endif
  endforeach
endforeach

probe = executable('probe', 'probe.c', dependencies: case_dep)
python = find_program('python3')
libc = run_command(meson.get_compiler('c').cmd_array(), '-print-file-name=libc.so.6', check: true)
test('symbols', python,
  args: [files('symbols_test.py'), libc.stdout().strip(), markword_lib, preload_lib],
  suite: 'ports')

if not meson.is_cross_build()
  test('environment', python, args: [files('environment_test.py'), preload_lib, probe], timeout: 120)
  test('faked time', python,
    args: [
      files('faked_time_test.py'),
      preload_lib,
      executable('faked_time', 'faked_time.c', dependencies: case_dep),
      shared_module('day_ahead', 'support/day_ahead.c',
        c_args: '-D_GNU_SOURCE', dependencies: meson.get_compiler('c').find_library('dl')),
    ],
    timeout: 300)
  # The loader ignores $ORIGIN in a privileged program.
  privileged = executable('privileged', 'privileged.c',
    dependencies: markword_dep, build_rpath: meson.project_build_root() / 'lib')
  test('privileged', find_program('privileged_test.sh'), args: privileged)
  subdir('programs')
endif

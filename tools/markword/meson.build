command_deps = [
  dependency('fmt'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('liburing'),
  meson.get_compiler('cpp').find_library('dl'),
  dependency('nlohmann_json'),
  dependency('threads'),
  dependency('zlib'),
]

# Everything but the command line, so that tests can link it. It does not link the runtime, whose
# start-up would act on the MARKWORD_ variables that are meant for the user's program.
command_lib = static_library('markword-command',
  'compare.cpp',
  'dump.cpp',
  'dump/deadlocks.cpp',
  'dump/freeze.cpp',
  'dump/lock_graph.cpp',
  'dump/own_files.cpp',
  'dump/print.cpp',
  'dump/process.cpp',
  'dump/runtime.cpp',
  'dump/sleeper.cpp',
  'dump/unwinder.cpp',
  'dump/variables.cpp',
  'elf_file.cpp',
  'info.cpp',
  'obstacle.cpp',
  'preload.cpp',
  'profile/json_formats.cpp',
  'profile/names.cpp',
  'profile/reader.cpp',
  'profile/recording.cpp',
  'profile/summary.cpp',
  'profile/text_formats.cpp',
  'program.cpp',
  'record.cpp',
  'report.cpp',
  'run.cpp',
  'statistics.cpp',
  'symbols.cpp',
  'text.cpp',
  'timed_run.cpp',
  arch_sources,
  futex_sources,
  cpp_args: [
    '-DMW_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DMW_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  include_directories: internal_inc,
  dependencies: command_deps,
  override_options: ['unity=on'],
)
command_dep = declare_dependency(
  link_with: command_lib,
  include_directories: internal_inc,
  dependencies: command_deps,
)

# Optimising CLI11 would treble the time that it takes to compile, and gain nothing.
markword_exe = executable('markword', 'main.cpp',
  cpp_args: '-DMW_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [command_dep, dependency('CLI11')],
  override_options: ['optimization=0', 'debug=false'],
  install: true,
)

install_data('completion.bash',
  rename: 'markword',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

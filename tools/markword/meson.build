command_inc = include_directories('../..')
command_deps = [
  dependency('fmt'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('nlohmann_json'),
  dependency('zlib'),
]

# Everything but the command line, so that tests can link it.
command_lib = static_library('markword-command',
  'elf_file.cpp',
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
  'symbols.cpp',
  'text.cpp',
  cpp_args: [
    '-DMW_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DMW_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
  ],
  include_directories: command_inc,
  dependencies: command_deps,
)
command_dep = declare_dependency(
  link_with: command_lib,
  include_directories: command_inc,
  dependencies: command_deps,
)

# Optimising CLI11 would treble the time that it takes to compile, and gain nothing.
markword_exe = executable('markword', 'main.cpp',
  cpp_args: '-DMW_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [command_dep, dependency('CLI11')],
  override_options: ['optimization=0'],
  install: true,
)

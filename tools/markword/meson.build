# Each with its Debian package, so that one message can name all that are missing.
command_deps = [dependency('threads')]
missing = []
foreach name, package : {
  'CLI11': 'libcli11-dev',
  'fmt': 'libfmt-dev',
  'libdw': 'libdw-dev',
  'libelf': 'libelf-dev',
  'liburing': 'liburing-dev',
  'libzstd': 'libzstd-dev',
  'nlohmann_json': 'nlohmann-json3-dev',
  're2': 'libre2-dev',
  'zlib': 'zlib1g-dev',
}
  command_deps += dependency(name, required: false)
  missing += command_deps[-1].found() ? [] : [f'@name@ (@package@)']
endforeach
command_deps += cpp.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)
missing += command_deps[-1].found() ? [] : ['libiberty (libiberty-dev)']
missing += cpp.has_header('protozero/pbf_builder.hpp') ? [] : ['protozero (libprotozero-dev)']
if not find_program('pkg-config', required: false).found() and missing.length() > 0
  missing += 'pkg-config'
endif
if missing.length() > 0
  error('The markword command needs ' + ', '.join(missing) + '. The names in brackets are Debian\'s.',
    'Install them, or build the libraries alone with -Dtools=false.')
endif

# Everything but the command line, so that tests can link it. It does not link the runtime, whose
# start-up would act on the MARKWORD_ variables that are meant for the user's program.
command_lib = static_library('markword-command',
  'check.cpp',
  'check/analysis.cpp',
  'check/conditions.cpp',
  'check/cycles.cpp',
  'check/description.cpp',
  'check/family.cpp',
  'check/formats.cpp',
  'check/inbox.cpp',
  'check/model.cpp',
  'check/orders.cpp',
  'check/reporter.cpp',
  'check/stops.cpp',
  'check/suppressions.cpp',
  'compare.cpp',
  'compare/job.cpp',
  'compare/pattern.cpp',
  'compare/ports.cpp',
  'compare/results.cpp',
  'compare/statistics.cpp',
  'compare/supervisor.cpp',
  'compare/trial.cpp',
  'compare/usage.cpp',
  'components.cpp',
  'dump.cpp',
  'dump/abseil.cpp',
  'dump/deadlocks.cpp',
  'dump/findings.cpp',
  'dump/foreign.cpp',
  'dump/freeze.cpp',
  'dump/json.cpp',
  'dump/lock_graph.cpp',
  'dump/own_files.cpp',
  'dump/permission.cpp',
  'dump/process.cpp',
  'dump/runtime.cpp',
  'dump/sleeper.cpp',
  'dump/text.cpp',
  'dump/unwinder.cpp',
  'dump/variables.cpp',
  'elf_file.cpp',
  'info.cpp',
  'mechanisms.cpp',
  'module_files.cpp',
  'module_index.cpp',
  'new_file.cpp',
  'obstacle.cpp',
  'preload.cpp',
  'process_table.cpp',
  'profile/balance.cpp',
  'profile/classes.cpp',
  'profile/escapes.cpp',
  'profile/excerpt.cpp',
  'profile/json_formats.cpp',
  'profile/names.cpp',
  'profile/pprof.cpp',
  'profile/purposes.cpp',
  'profile/reader.cpp',
  'profile/recording.cpp',
  'profile/shared_locks.cpp',
  'profile/summary.cpp',
  'profile/text_formats.cpp',
  'profile/watch.cpp',
  'program.cpp',
  'record.cpp',
  'report.cpp',
  'run.cpp',
  'sandbox.cpp',
  'symbols.cpp',
  'text.cpp',
  'window/early_waits.cpp',
  'window/lease.cpp',
  'window/window.cpp',
  'zstd_sections.cpp',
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
  cpp_args: ['-DMW_VERSION="@0@"'.format(meson.project_version()), '-O0'],  # Whatever CXXFLAGS say.
  dependencies: command_dep,
  link_depends: [follow_lib, platform_links],  # Whatever builds the command builds these too.
  override_options: ['optimization=0', 'debug=false'],
  install: true,
)

install_data('completion.bash',
  rename: 'markword',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

public_inc = [include_directories('include'), arch_inc]
internal_inc = [include_directories('..'), public_inc]

policy_sources = files('policy/bias.cpp', 'policy/spinning.cpp', 'policy/succession.cpp')
sources_but_policy = arch_sources + futex_sources + files(
  'api/class_monitors.cpp',
  'api/first_copy.cpp',
  'api/misuse.cpp',
  'api/monitor.cpp',
  'api/objects.cpp',
  'api/rwlock.cpp',
  'api/settings.cpp',
  'api/uring.cpp',
  'api/waiting.cpp',
  'base/loaded_object.cpp',
  'bias/bias.cpp',
  'bias/plain_release.cpp',
  'bias/shared_memory.cpp',
  'condition/condition.cpp',
  'monitor/await.cpp',
  'monitor/awaiters.cpp',
  'monitor/depth.cpp',
  'monitor/entrant.cpp',
  'monitor/entry.cpp',
  'monitor/identity.cpp',
  'monitor/idle.cpp',
  'monitor/inflation.cpp',
  'monitor/object_table.cpp',
  'monitor/revocation.cpp',
  'monitor/snapshot.cpp',
  'monitor/wait_set.cpp',
  'mutex/bias.cpp',
  'mutex/contender.cpp',
  'mutex/monitor_table.cpp',
  'mutex/release.cpp',
  'observe/check/checked_thread.cpp',
  'observe/check/checker.cpp',
  'observe/check/outbox.cpp',
  'observe/check/trail.cpp',
  'observe/counters.cpp',
  'observe/events.cpp',
  'observe/glibc_waits.cpp',
  'observe/meter.cpp',
  'observe/probes.cpp',
  'observe/profile/arena.cpp',
  'observe/profile/clock.cpp',
  'observe/profile/exits.cpp',
  'observe/profile/file.cpp',
  'observe/profile/frame_rules.cpp',
  'observe/profile/launches.cpp',
  'observe/profile/origins.cpp',
  'observe/profile/stacks.cpp',
  'observe/profile/recorder.cpp',
  'observe/profile/thread_log.cpp',
  'observe/profile/threads.cpp',
  'observe/profile/unwind.cpp',
  'observe/profile/window.cpp',
  'observe/recording.cpp',
  'observe/sanitizer.cpp',
  'observe/stats.cpp',
  'queue/interrupt.cpp',
  'queue/node_turn.cpp',
  'queue/object_monitor.cpp',
  'queue/parking.cpp',
  'queue/seats.cpp',
  'runtime/confinement.cpp',
  'runtime/descriptor.cpp',
  'runtime/program.cpp',
  'runtime/startup.cpp',
  'rwlock/call.cpp',
  'rwlock/owned_rwlock.cpp',
  'rwlock/read_bias.cpp',
  'rwlock/waiting.cpp',
  'thread/thread_record.cpp',
  'uring/loop.cpp',
  'uring/request.cpp',
  'uring/request_index.cpp',
)
runtime_sources = sources_but_policy + policy_sources

subdir('preload')

# The runtime needs only libc. Cancellation unwinds through it, so it keeps its unwind tables.
runtime_args = [
  '-fno-exceptions', '-fno-rtti', '-fno-threadsafe-statics', '-fasynchronous-unwind-tables',
  '-fno-plt', '-U_GLIBCXX_ASSERTIONS', '-DMW_NO_INLINE',
]
# Intel's Skylake family decodes a jump slowly if it crosses a 32-byte boundary. On one, this is
# worth 10 to 45% of a fast path. Each compiler has its own spelling.
aligned_jumps = cpp.first_supported_argument(
  '-mbranches-within-32B-boundaries', '-Wa,-mbranches-within-32B-boundaries')
runtime_args += aligned_jumps
# Whatever the user's flags say. The runtime is one unit already, and link-time optimisation would
# part functions from their .symver directives.
runtime_args += '-fno-lto'
# No lock path may call the loader for a thread-local variable. But a library that demands static
# TLS cannot always be opened late, so libmarkword does not, where arch/tls.hpp knows another way.
runtime_args += '-ftls-model=initial-exec'
openable_args = host_machine.cpu_family() in ['x86_64', 'aarch64'] ? ['-ftls-model=local-dynamic'] : []

probes = get_option('probes')
has_probes = probes.require(probes.allowed() and cpp.has_header('sys/sdt.h'),
  error_message: 'sys/sdt.h is missing; on Debian it is in systemtap-sdt-dev').allowed()
runtime_args += has_probes ? [] : ['-DMW_NO_PROBES']

# Binding everything at load keeps the loader off the lock paths.
runtime_link_args = ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
# For the compiler's helpers, such as a population count.
runtime_link_args += '-static-libgcc'

# Names of libc's, which only the shared library can define for itself alone.
libc_names = static_library('libc-names', 'runtime/newer_libc.cpp',
  'observe/profile/string_functions.cpp', 'preload/linked_watch.cpp', symbol_versions[0],
  '../arch/tls_get_addr.cpp',
  include_directories: internal_inc,
  cpp_args: runtime_args,
)

runtime_settings = {
  'include_directories': internal_inc,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': runtime_link_args + [
    '-Wl,--version-script=' + meson.current_source_dir() / 'markword.map',
    '-Wl,--version-script=' + symbol_versions[2].full_path(),
  ],
  'link_depends': [files('markword.map'), symbol_versions[2]],
  'link_whole': libc_names,
  'override_options': ['unity=on'],
}

# The preload needs the shared library in any case. In a static build it gets no link named
# libmarkword.so, which -lmarkword would prefer.
library_kind = get_option('default_library')
major_version = meson.project_version().split('.')[0]
runtime_settings += library_kind == 'static' ? {'name_suffix': 'so.' + major_version} : {'version': meson.project_version()}
markword_lib = shared_library('markword', runtime_sources,
  cpp_args: runtime_args + openable_args,
  install: true,
  kwargs: runtime_settings,
)

if library_kind != 'shared'
  # It has to be one object. Nothing refers to start-up, so a linker would leave that out.
  markword_static_lib = static_library('markword', runtime_sources,
    'preload/linked_watch.cpp', 'runtime/no_libstdcxx.cpp', symbol_versions[0],
    include_directories: internal_inc,
    cpp_args: runtime_args + openable_args + '-DMW_STATIC_LIBRARY',
    gnu_symbol_visibility: 'hidden',
    override_options: ['unity=on', 'unity_size=1000'],
    install: true,
  )
endif

preload_settings = {
  'include_directories': internal_inc,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': runtime_link_args + ['-Wl,-z,initfirst', '-Wl,--version-script=' + symbol_versions[1].full_path()],
  'link_depends': symbol_versions[1],
}
preload_lib = shared_library('markword-preload', preload_sources, symbol_versions[0],
  cpp_args: runtime_args,
  link_with: markword_lib,
  install_rpath: '$ORIGIN',
  install: true,
  kwargs: preload_settings,
)

# `markword record`, `compare` and `check` preload this too. Its dlopen must end in a jump, which
# takes optimisation and no instrumentation.
follow_lib = shared_library('markword-follow',
  'observe/profile/follow.cpp', 'observe/check/follow_threads.cpp', 'base/loaded_object.cpp',
  include_directories: internal_inc,
  cpp_args: runtime_args + ['-O2', '-fno-sanitize=all'],
  gnu_symbol_visibility: 'inlineshidden',
  link_with: [markword_lib, preload_lib],
  link_args: runtime_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'observe/profile/follow.map'],
  link_depends: 'observe/profile/follow.map',
  override_options: ['unity=off'],  # Each file has its own list of the functions that it follows.
  install_rpath: '$ORIGIN',
  install: true,
)

# A 32-bit loader complains of a 64-bit library in LD_PRELOAD. So the command names the libraries
# as markword/$PLATFORM/NAME, which each loader expands by itself: to a link to the real library,
# or to an empty 32-bit one. These are all the names that glibc has for x86.
empty_32_args = ['-m32', '-nostdlib', '-shared', '-s', '-Wl,-z,noexecstack', '-Wl,-z,noseparate-code']
platform_links = []
if host_machine.cpu_family() == 'x86_64' and meson.get_compiler('c').links('int unused;',
    args: empty_32_args + ['-fno-sanitize=all'], name: 'an empty 32-bit library')
  platform_dir = get_option('libdir') / 'markword'
  empty_32 = custom_target(
    output: 'empty-32.so',
    command: [meson.get_compiler('c').cmd_array(), empty_32_args, '-xc', '/dev/null', '-o', '@OUTPUT@'],
    install: true,
    install_dir: platform_dir,
  )
  runtime_soname = 'libmarkword.so.' + major_version
  links = {'x86_64' / runtime_soname: '../..' / runtime_soname}  # For $ORIGIN.
  foreach name : ['libmarkword-preload.so', 'libmarkword-follow.so']
    links += {'x86_64' / name: '../..' / name, 'i686' / name: '../empty-32.so'}
  endforeach
  links += {'haswell': 'x86_64', 'xeon_phi': 'x86_64', 'i586': 'i686'}
  link_words = []
  foreach link, target : links
    link_words += [link, target]
    install_symlink(import('fs').name(link),
      pointing_to: target,
      install_dir: import('fs').parent(platform_dir / link),
    )
  endforeach
  platform_links = custom_target(
    input: empty_32,
    output: 'markword',
    command: [find_program('preload/lay-out-platforms'), '@OUTPUT@', '@INPUT@', link_words],
  )
endif

# gdb loads it with the library, by this name.
install_data('gdb/printer.py',
  rename: import('fs').name(markword_lib.full_path()) + '-gdb.py',
  install_dir: get_option('datadir') / 'gdb/auto-load' + get_option('prefix') / get_option('libdir'),
)

subdir('package')

install_subdir('include/markword', install_dir: get_option('includedir'))

public_inc = [include_directories('include'), arch_inc]
internal_inc = [include_directories('..'), public_inc]

policy_sources = files('policy/bias.cpp', 'policy/spinning.cpp', 'policy/succession.cpp')
sources_but_policy = arch_sources + futex_sources + files(
  'api/class_monitors.cpp',
  'api/first_copy.cpp',
  'api/monitor.cpp',
  'api/settings.cpp',
  'api/uring.cpp',
  'base/loaded_object.cpp',
  'bias/bias.cpp',
  'bias/plain_release.cpp',
  'bias/shared_memory.cpp',
  'condition/condition.cpp',
  'monitor/depth.cpp',
  'monitor/entrant.cpp',
  'monitor/entry.cpp',
  'monitor/identity.cpp',
  'monitor/inflation.cpp',
  'monitor/revocation.cpp',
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
  'queue/node_turn.cpp',
  'queue/object_monitor.cpp',
  'queue/parking.cpp',
  'queue/seats.cpp',
  'runtime/confinement.cpp',
  'runtime/descriptor.cpp',
  'runtime/program.cpp',
  'runtime/startup.cpp',
  'rwlock/call.cpp',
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
aligned_jumps = meson.get_compiler('cpp').first_supported_argument(
  '-mbranches-within-32B-boundaries', '-Wa,-mbranches-within-32B-boundaries')
runtime_args += aligned_jumps
# Binding everything at load keeps the loader off the lock paths.
runtime_link_args = ['-Wl,-z,now', '-Wl,-z,nodelete', '-Wl,-Bsymbolic-functions']
# For the compiler's helpers, such as a population count.
runtime_link_args += '-static-libgcc'

# Apart from the rest, which tests link into programs of their own.
libc_names = static_library('libc-names', 'runtime/newer_libc.cpp',
  'observe/profile/string_functions.cpp', 'preload/linked_watch.cpp', symbol_versions[0],
  include_directories: internal_inc,
  cpp_args: runtime_args,
  override_options: ['b_lto=false'],  # The compiler adds calls of the string functions after that.
)

runtime_settings = {
  'version': meson.project_version(),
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
markword_lib = shared_library('markword', runtime_sources,
  cpp_args: runtime_args,
  install: true,
  kwargs: runtime_settings,
)

preload_settings = {
  'include_directories': internal_inc,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_args': runtime_link_args + ['-Wl,-z,initfirst', '-Wl,--version-script=' + symbol_versions[1].full_path()],
  'link_depends': symbol_versions[1],
  'override_options': ['b_lto=false'],  # It would part each function from its .symver directives.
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
  override_options: ['b_lto=false'],
  install_rpath: '$ORIGIN',
  install: true,
)

# A 32-bit loader complains of a 64-bit library in LD_PRELOAD. So the command names the libraries
# as markword/$PLATFORM/NAME, which each loader expands by itself: to a link to the real library,
# or to an empty 32-bit one. These are all the names that glibc has for x86.
empty_32_args = ['-m32', '-nostdlib', '-shared', '-Wl,-z,noexecstack', '-Wl,-z,noseparate-code']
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
  runtime_soname = 'libmarkword.so.' + meson.project_version().split('.')[0]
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

markword_dep = declare_dependency(include_directories: public_inc, link_with: markword_lib)
meson.override_dependency('markword', markword_dep)

import('pkgconfig').generate(markword_lib, description: 'A Java-style monitor in eight bytes')

install_subdir('include/markword', install_dir: get_option('includedir'))

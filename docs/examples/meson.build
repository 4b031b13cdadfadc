examples = []
foreach source : ['moving_heap.cpp', 'thread_pool.cpp', 'tour.c']
  examples += executable(source.split('.')[0], source,
    dependencies: [markword_dep, dependency('threads')],
  )
endforeach

# A cross build may do without it.
liburing = dependency('liburing', version: '>= 2.3', required: not meson.is_cross_build())
if liburing.found()
  uring_server = executable('uring_server', 'uring_server.cpp',
    dependencies: [markword_dep, liburing, dependency('threads')],
  )
endif

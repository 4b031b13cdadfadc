examples = []
foreach source : ['bounded_queue.cpp', 'object_header.c', 'tour.c']
  examples += executable(source.split('.')[0], source,
    dependencies: [markword_dep, dependency('threads')],
  )
endforeach

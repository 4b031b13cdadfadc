futex_sources = files(
  'fork.cpp',
  'futex.cpp',
  'libnuma.cpp',
  'numa.cpp',
  'object_waiter.cpp',
  'priority.cpp',
  'queue_lock.cpp',
  'ring_parker.cpp',
  'safepoint.cpp',
)

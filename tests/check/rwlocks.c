/* Shared against exclusive holds, for each kind of read-write lock. */
#include "scene.h"

static pthread_rwlock_t culprit_x, culprit_y, shared_gate;

static void prefer(int kind) {
  pthread_rwlockattr_t attributes;
  OK(pthread_rwlockattr_init(&attributes));
  OK(pthread_rwlockattr_setkind_np(&attributes, kind));
  OK(pthread_rwlock_init(&culprit_x, &attributes));
  OK(pthread_rwlock_init(&culprit_y, &attributes));
}

static void prefer_writers(void) { prefer(PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP); }

static void read_x_read_y(void) { READING(&culprit_x, READING(&culprit_y, )); }
static void read_y_read_x(void) { READING(&culprit_y, READING(&culprit_x, )); }
static void read_x_write_y(void) { READING(&culprit_x, WRITING(&culprit_y, )); }
static void read_y_write_x(void) { READING(&culprit_y, WRITING(&culprit_x, )); }
static void write_y_read_x(void) { WRITING(&culprit_y, READING(&culprit_x, )); }
static void read_x_twice(void) { READING(&culprit_x, READING(&culprit_x, )); }
static void write_x(void) { WRITING(&culprit_x, ); }
static void write_y(void) { WRITING(&culprit_y, ); }
static void read_then_lock(void) { READING(&culprit_x, HOLDING(&culprit_a, )); }
static void lock_then_read(void) { HOLDING(&culprit_a, READING(&culprit_x, )); }
static void lock_then_write(void) { HOLDING(&culprit_a, write_x()); }

SCENE(clean_readers_in_any_order) { IN_TURN(read_x_read_y, read_y_read_x, write_x, write_y); }
SCENE(clean_readers_around_a_mutex) { IN_TURN(read_then_lock, lock_then_read, write_x); }
SCENE(clean_one_lock_only_read) { IN_TURN(read_x_write_y, write_y_read_x); }
SCENE(clean_recursive_read) { IN_TURN(read_x_twice, write_x); }
SCENE(inverted_reader_against_writer) { IN_TURN(read_then_lock, lock_then_write); }
SCENE(inverted_readers_that_write) { IN_TURN(read_x_write_y, read_y_write_x); }

/* glibc's middle kind lets readers pass too. */
SCENE(clean_readers_of_the_middle_kind) {
  prefer(PTHREAD_RWLOCK_PREFER_WRITER_NP);
  IN_TURN(read_x_read_y, read_y_read_x, write_x, write_y);
}

SCENE(inverted_readers_behind_writers) {
  prefer_writers();
  IN_TURN(write_x, write_y, read_x_read_y, read_y_read_x);
}

static void write_x_much_later(void) { sleep_ms(300), write_x(); }
SCENE(inverted_readers_behind_a_late_writer) {
  prefer_writers();
  IN_TURN(read_then_lock, lock_then_read, write_x_much_later);
}

SCENE(clean_readers_with_a_writer_for_one_lock) {
  prefer_writers();
  IN_TURN(read_x_read_y, read_y_read_x, write_x);
}

SCENE(inverted_recursive_read_behind_a_writer) {
  prefer_writers();
  IN_TURN(read_x_twice, write_x);
}

SCENE(serial_recursive_read_after_the_writer) {
  prefer_writers();
  write_x();
  IN_TURN(read_x_twice, read_x_twice);
}

static void gated_write_x(void) { HOLDING(&gate, write_x()); }
static void gated_read_x_twice(void) { HOLDING(&gate, read_x_twice()); }
SCENE(clean_recursive_read_with_a_gated_writer) {
  prefer_writers();
  IN_TURN(gated_read_x_twice, gated_write_x);
}

static void forward_reading_the_gate(void) { READING(&shared_gate, forward()); }
static void backward_reading_the_gate(void) { READING(&shared_gate, backward()); }
static void backward_writing_the_gate(void) { WRITING(&shared_gate, backward()); }
SCENE(inverted_gate_only_read) { IN_TURN(forward_reading_the_gate, backward_reading_the_gate); }
SCENE(clean_gate_read_and_written) { IN_TURN(forward_reading_the_gate, backward_writing_the_gate); }

static void read_long_then_lock(void) {
  for (int i = 0; i < 100000; i++) {
    READING(&culprit_x, );
  }
  read_then_lock();
}
SCENE(inverted_after_long_read_bias) { IN_TURN(read_long_then_lock, lock_then_write); }

SCENE(deadlock_upgrade) { READING(&culprit_x, write_x()); }

static void write_x_when_met(void) { meet(), write_x(); }
SCENE(deadlock_recursive_read_behind_a_writer) {
  prefer_writers();
  start(write_x_when_met);
  READ(&culprit_x);
  meet();
  while (pthread_rwlock_tryrdlock(&culprit_x) == 0) {
    RELEASE(&culprit_x);
    sleep_ms(1);
  }
  READ(&culprit_x);
}

SCENE(destroy_held_rwlock) {
  READ(&culprit_x);
  OK(pthread_rwlock_destroy(&culprit_x));
}

static void release_x(void) { RELEASE(&culprit_x); }
SCENE(foreign_unlock_of_a_read) {
  READ(&culprit_x);
  finish(start(release_x));
}

/* For the comparison with a model: each argument is a thread's calls, which it makes in order and
 * then undoes. A call is one of "lock", "try", "read" or "write" by its initial, and a digit. */
static pthread_mutex_t mutexes[10];
static pthread_rwlock_t rwlocks[10];

static void follow(const char* calls) {
  if (*calls == '\0') {
    return;
  }
  const int number = calls[1] - '0';
  if (*calls == 'r' || *calls == 'w') {
    OK((*calls == 'r' ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&rwlocks[number]));
    follow(calls + 2);
    RELEASE(&rwlocks[number]);
  } else {
    OK((*calls == 't' ? pthread_mutex_trylock : pthread_mutex_lock)(&mutexes[number]));
    follow(calls + 2);
    UNLOCK(&mutexes[number]);
  }
}

static void follow_own_script(void) { follow(scene_arguments[actor]); }
SCENE(script) {
  int count = 0;
  while (scene_arguments[count]) {
    count++;
  }
  run_in_each(count, follow_own_script);
}

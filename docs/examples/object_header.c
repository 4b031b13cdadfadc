/* A small interpreter. The eight-byte header of each object is its lock, its identity hash
 * and its age for a moving collector. */
#include <errno.h>
#include <markword/markword.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

struct object {
  mw_monitor_t header;
  long field;
};

enum opcode { MONITOR_ENTER, MONITOR_EXIT, GET_FIELD, INCREMENT, PUT_FIELD, RETURN };

/* synchronized (this) { this.field++; } */
static const enum opcode increment[] = {MONITOR_ENTER, GET_FIELD,    INCREMENT,
                                        PUT_FIELD,     MONITOR_EXIT, RETURN};
static const enum opcode unbalanced[] = {MONITOR_EXIT, RETURN};

/* Returns the name of the exception that the method throws, or null. */
static const char* interpret(const enum opcode* code, struct object* self) {
  long accumulator = 0;
  int error = 0;
  for (; error == 0; code++) {
    switch (*code) {
      case MONITOR_ENTER:
        error = mw_enter(&self->header);
        break;
      case MONITOR_EXIT:
        error = mw_exit(&self->header);
        break;
      case GET_FIELD:
        accumulator = self->field;
        break;
      case INCREMENT:
        accumulator++;
        break;
      case PUT_FIELD:
        self->field = accumulator;
        break;
      case RETURN:
        return NULL;
    }
  }
  return error == EPERM ? "IllegalMonitorStateException" : "StackOverflowError";
}

/* Zero bytes are a complete header. */
static struct object* allocate(void) {
  struct object* object = calloc(1, sizeof *object);
  if (object == NULL) {
    abort();
  }
  return object;
}

/* Run with the other threads stopped. An object whose monitor is in use is pinned. */
static struct object* evacuate(struct object* object) {
  if (!mw_is_idle(&object->header)) {
    return object;
  }
  struct object* copy = allocate();
  *copy = *object;
  free(object);
  if (mw_age(&copy->header) < MW_MAX_AGE) {
    mw_set_age(&copy->header, mw_age(&copy->header) + 1);
  }
  return copy;
}

static void* mutator(void* object) {
  for (int i = 0; i < 100000; i++) {
    interpret(increment, object);
  }
  return NULL;
}

int main(void) {
  struct object* counter = allocate();
  pthread_t thread;
  pthread_create(&thread, NULL, mutator, counter);
  mutator(counter);
  pthread_join(thread, NULL);
  printf("field: %ld\n", counter->field);
  printf("exit without enter: %s\n", interpret(unbalanced, counter));

  const uint32_t hash = mw_hash(&counter->header);
  counter = evacuate(counter);
  printf("moved: age %u, %s hash\n", mw_age(&counter->header),
         mw_hash(&counter->header) == hash ? "same" : "another");

  mw_enter(&counter->header);
  counter = evacuate(counter);
  printf("pinned while held: age %u\n", mw_age(&counter->header));
  mw_exit(&counter->header);
  free(counter);
}

/* Runs the scene that the first argument names, or lists them all. */
#include "scene.h"

#include <sys/mman.h>

enum { MOST_SCENES = 200 };

static struct {
  const char* name;
  Step* run;
} scenes[MOST_SCENES];
static int scene_count;
static pthread_barrier_t* meeting;

char** scene_arguments;
__thread int actor;
pthread_mutex_t culprit_a, culprit_b, culprit_c, gate, bystander;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

void add_scene(const char* name, Step* scene) {
  CHECK(scene_count < MOST_SCENES);
  scenes[scene_count].name = name;
  scenes[scene_count++].run = scene;
}

void forward(void) { NEST(&culprit_a, &culprit_b); }
void backward(void) { NEST(&culprit_b, &culprit_a); }
void b_then_c(void) { NEST(&culprit_b, &culprit_c); }
void c_then_a(void) { NEST(&culprit_c, &culprit_a); }
void gated_forward(void) { HOLDING(&gate, forward()); }
void gated_b_then_c(void) { HOLDING(&gate, b_then_c()); }
void lock_a(void) { LOCK(&culprit_a); }
void unlock_a(void) { UNLOCK(&culprit_a); }

struct role {
  Step* step;
  int number;
  pthread_t thread;
  sem_t go, done;
};

static void* act(void* argument) {
  struct role* role = argument;
  actor = role->number;
  OK(sem_wait(&role->go));
  role->step();
  OK(sem_post(&role->done));
  OK(sem_wait(&role->go));
  return NULL;
}

static void run_roles(int count, Step* const* steps, size_t stride) {
  struct role* roles = calloc(count + 1, sizeof *roles);
  for (int i = 0; i < count; i++) {
    roles[i] = (struct role){.step = steps[i * stride], .number = i};
    OK(sem_init(&roles[i].go, 0, 0));
    OK(sem_init(&roles[i].done, 0, 0));
    OK(pthread_create(&roles[i].thread, NULL, act, &roles[i]));
  }
  for (int i = 0; i < count; i++) {
    OK(sem_post(&roles[i].go));
    OK(sem_wait(&roles[i].done));
  }
  for (int i = 0; i < count; i++) {
    OK(sem_post(&roles[i].go));
    finish(roles[i].thread);
  }
  free(roles);
}

void run_in_turn(Step* const* steps) {
  int count = 0;
  while (steps[count]) {
    count++;
  }
  run_roles(count, steps, 1);
}

void run_in_each(int count, Step* step) { run_roles(count, &step, 0); }

static void* take_step(void* step) {
  ((Step*)step)();
  return NULL;
}

pthread_t start(Step* step) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, take_step, (void*)step));
  return thread;
}

void finish(pthread_t thread) { OK(pthread_join(thread, NULL)); }

pid_t start_process(Step* step) {
  const pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) {
    arm_watchdog();
    step();
    _exit(0);
  }
  return pid;
}

int finish_process(pid_t pid) {
  int status = 0;
  CHECK_EQ(waitpid(pid, &status, 0), pid);
  return status;
}

void meet(void) { pthread_barrier_wait(meeting); }

void* shared_memory(size_t size) {
  void* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

void init_mutex(pthread_mutex_t* mutex, int (*set)(pthread_mutexattr_t*, int), int value) {
  pthread_mutexattr_t attributes;
  OK(pthread_mutexattr_init(&attributes));
  OK(set(&attributes, value));
  OK(pthread_mutex_init(mutex, &attributes));
}

void wait_in_vain(pthread_cond_t* condition, pthread_mutex_t* mutex, long ms) {
  const struct timespec limit = after_ms(CLOCK_REALTIME, ms);
  CHECK_EQ(pthread_cond_timedwait(condition, mutex, &limit), ETIMEDOUT);
}

int main(int argc, char** argv) {
  pthread_barrierattr_t across_processes;
  OK(pthread_barrierattr_init(&across_processes));
  OK(pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED));
  meeting = shared_memory(sizeof *meeting);
  OK(pthread_barrier_init(meeting, &across_processes, 2));
  arm_watchdog();
  for (int i = 0; i < scene_count; i++) {
    if (argc == 1) {
      puts(scenes[i].name);
    } else if (strcmp(argv[1], scenes[i].name) == 0) {
      scene_arguments = argv + 2;
      scenes[i].run();
      return 0;
    }
  }
  return argc > 1;
}

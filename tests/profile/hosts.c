/* Usage: hosts SCENARIO [ARGUMENT...]. Programs that are easy to harm or to lose by recording them.
 * A wait here is a timed lock of a mutex that is held, so it takes no race to make one. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <ucontext.h>

#include "filters.h"

static pthread_mutex_t ledger_lock;
static char** arguments;
static _Thread_local int is_locking;

static void* wait_for(void* mutex) {
  const struct timespec soon = after_ms(CLOCK_REALTIME, 20);
  is_locking = 1;
  const int result = pthread_mutex_timedlock(mutex, &soon);
  is_locking = 0;
  CHECK_EQ(result, ETIMEDOUT);
  return NULL;
}

static void hold_against(pthread_mutex_t* mutex, void* (*waiter)(void*)) {
  OK(pthread_mutex_lock(mutex));
  join(spawn(waiter, mutex));
  OK(pthread_mutex_unlock(mutex));
}

static void plain(void) { hold_against(&ledger_lock, wait_for); }

/* ---- Its own versions of libc's functions, which may take locks for all that markword knows ----
 */

static int guards_its_functions;

static void enter_own(const char* name) {
  if (guards_its_functions && is_locking) {
    is_locking = 0;
    fail("a lock call reached the program's own %s\n", name);
  }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec* now) {
  enter_own("clock_gettime");
  return (int)syscall(SYS_clock_gettime, clock, now);
}

size_t strlen(const char* text) {
  enter_own("strlen");
  return strchr(text, '\0') - text;
}

void* memmove(void* to, const void* from, size_t size) {
  enter_own("memmove");
  bcopy(from, to, size);
  return to;
}

void* memcpy(void* to, const void* from, size_t size) { return memmove(to, from, size); }
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static void own_functions(void) {
  guards_its_functions = 1;
  plain();
}

/* ---- A fiber whose first frame returns to nowhere, with nothing mapped above its stack ---- */

static ucontext_t scheduler;
static uintptr_t false_return;

static void note_a_real_return_address(void) {
  false_return = (uintptr_t)__builtin_return_address(0);
}

static void fiber_entry(void) {
  volatile uintptr_t* frame = __builtin_frame_address(0);
  frame[0] = 0x5a5a5a5a5a58;
  frame[1] = false_return;
  wait_for(&ledger_lock);
  setcontext(&scheduler);
}

static void* run_fiber(void* unused) {
  enum { STACK_BYTES = 1 << 18 };
  ucontext_t context;
  OK(getcontext(&context));
  char* stack = map_zeroed(2 * STACK_BYTES, MAP_PRIVATE);
  OK(mprotect(stack + STACK_BYTES, STACK_BYTES, PROT_NONE));
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
  makecontext(&context, fiber_entry, 0);
  OK(swapcontext(&scheduler, &context));
  return unused;
}

/* The return address is the argument; "real" is in a function that keeps a frame pointer. */
static void fiber(void) {
  note_a_real_return_address();
  false_return = strcmp(arguments[0], "real") != 0 ? strtoull(arguments[0], NULL, 0) : false_return;
  hold_against(&ledger_lock, run_fiber);
}

/* ---- A forked child that enters a sandbox, as sshd's does ---- */

#define KILL_FOR(call)                                   \
  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)

static void* wait_in_sandbox(void* mutex) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      KILL_FOR(getpid),
      KILL_FOR(gettid),
      KILL_FOR(madvise),
      KILL_FOR(prctl),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  OK(prctl(PR_SET_NAME, "confined"));
  dprintf(STDOUT_FILENO, "%d %d\n", getpid(), gettid());
  apply_filter(rules, sizeof rules / sizeof *rules, EVERY_THREAD);
  wait_for(mutex);
  _exit(0);
}

static void in_child(void* (*waiter)(void*)) {
  const pid_t child = fork_watched();
  if (child == 0) {
    hold_against(&ledger_lock, waiter);
    _exit(0);
  }
  CHECK_EQ(status_of(child), 0);
}

static void sandbox(void) { in_child(wait_in_sandbox); }

/* ---- A child whose monotonic clock is far ahead ---- */

static void time_namespace(void) {
  OK(unshare(CLONE_NEWTIME));
  const int offsets = open("/proc/self/timens_offsets", O_WRONLY);
  CHECK(dprintf(offsets, "%d 100000 0\n", CLOCK_MONOTONIC) > 0);
  in_child(wait_for);
}

/* ---- Plug-ins, each with a `lock`, and each loaded as ./plugin.so from its own directory ---- */

static void use_plugin(const char* name) {
  void* plugin = dlopen(name, RTLD_NOW);
  CHECK(plugin != NULL);
  OK(chdir("/"));
  pthread_mutex_t* lock = *(pthread_mutex_t**)dlsym(plugin, "lock");
  dprintf(STDOUT_FILENO, "%p\n", (void*)lock);
  hold_against(lock, (void* (*)(void*))dlsym(plugin, "entry"));
  OK(dlclose(plugin));
}

static void plugins(void) {
  for (; *arguments != NULL; arguments++) {
    OK(chdir(*arguments));
    use_plugin("./plugin.so");
  }
}

/* ---- Every way to start a program: HOW PROGRAM [VARIABLE TO REMOVE] ---- */

static void start(void) {
  const char* how = arguments[0];
  char* program = arguments[1];
  char* words[] = {program, "plain", NULL};
  char command[PATH_MAX];
  snprintf(command, sizeof command, "'%s' plain", program);
  pid_t child = 0;
  if (arguments[2] != NULL) {
    OK(unsetenv(arguments[2]));
  }
#define IF(name) if (strcmp(how, #name) == 0)
  IF(execl) { execl(program, program, "plain", NULL); }
  IF(execle) { execle(program, program, "plain", NULL, environ); }
  IF(execlp) { execlp(program, program, "plain", NULL); }
  IF(execv) { execv(program, words); }
  IF(execve) { execve(program, words, environ); }
  IF(execvp) { execvp(program, words); }
  IF(execvpe) { execvpe(program, words, environ); }
  IF(fexecve) { fexecve(open(program, O_RDONLY), words, environ); }
  IF(system) { exit(system(command) != 0); }
  IF(popen) { exit(pclose(popen(command, "r")) != 0); }
  IF(posix_spawn) { OK(posix_spawn(&child, program, NULL, NULL, words, environ)); }
  IF(posix_spawnp) { OK(posix_spawnp(NULL, program, NULL, NULL, words, environ)); }
  int status = 1;
  CHECK(wait(&status) > 0 && status == 0);
}

/* ---- Says what a program can tell about how it was started ---- */

static void introspect(void) {
  const int has_child = waitpid(-1, NULL, WNOHANG | __WALL) != -1;
  dprintf(STDOUT_FILENO, "%d %d %d\n", getpid(), getppid(), has_child);
}

/* Prints the sender of each SIGTERM that comes before the end of its input. */
static void on_term(int number, siginfo_t* sent, void* context) {
  (void)number, (void)context;
  dprintf(STDOUT_FILENO, "%d\n", sent->si_pid);
}

static void list_senders(void) {
  const struct sigaction action = {.sa_sigaction = on_term, .sa_flags = SA_SIGINFO | SA_RESTART};
  OK(sigaction(SIGTERM, &action, NULL));
  dprintf(STDOUT_FILENO, "ready\n");
  CHECK_EQ(getchar(), EOF);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenarios[] = {
      {"plain", plain},     {"own-functions", own_functions},   {"fiber", fiber},
      {"sandbox", sandbox}, {"time-namespace", time_namespace}, {"plugins", plugins},
      {"start", start},     {"introspect", introspect},         {"list-senders", list_senders}};
  arm_watchdog();
  arguments = argv + 2;
  for (size_t i = 0; argc >= 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
    if (strcmp(argv[1], scenarios[i].name) == 0) {
      scenarios[i].run();
      return 0;
    }
  }
  fail("no such scenario\n");
}

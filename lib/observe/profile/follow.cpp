// libmarkword-follow.so, which `markword record` and `markword compare` preload beside the locks.
// It tells the recorder what no lock call reveals: the programs that a process starts, the names of
// its threads and the modules that it loads. Every call is passed on unchanged.
#include <alloca.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "lib/observe/profile/launches.hpp"
#include "lib/observe/profile/next_in_line.hpp"
#include "lib/observe/profile/stacks.hpp"
#include "lib/observe/profile/threads.hpp"

#define MW_FOLLOWED(X)  \
  X(dlclose)            \
  X(dlopen)             \
  X(execv)              \
  X(execve)             \
  X(execveat)           \
  X(execvp)             \
  X(execvpe)            \
  X(fexecve)            \
  X(popen)              \
  X(posix_spawn)        \
  X(posix_spawnp)       \
  X(prctl)              \
  X(pthread_setname_np) \
  X(system)

namespace mw::profile {

const char* glibc_obstacle() MW_PRIVATE_EXPORT("glibc_obstacle");

namespace {

using Strings = char* const*;

MW_FOLLOWED(MW_DEFINE_NEXT)

[[gnu::constructor]] void start_following() {
  MW_FOLLOWED(MW_RESOLVE_NEXT)
  if (glibc_obstacle() != nullptr) {
    note_glibc_locks();
  }
}

template <class... Arguments>
int follow_exec(Next& next, const char* program, Strings environment, Arguments... arguments) {
  const Ref launch = begin_launch(Launcher::exec, program, environment);
  const int result = next(-1, arguments...);
  end_launch(launch, 0);
  return result;
}

int follow_spawn(Next& next, pid_t* pid, const char* program, const void* actions,
                 const void* attributes, Strings words, Strings environment) {
  const Ref launch = begin_launch(Launcher::spawn, program, environment);
  pid_t unwanted = 0;
  pid = pid != nullptr ? pid : &unwanted;
  const int error = next(ENOSYS, pid, program, actions, attributes, words, environment);
  end_launch(launch, error == 0 ? *pid : 0);
  return error;
}

// Calls `exec` with the words of an execl as an array, and with what follows them still in `rest`.
template <class Exec>
int with_listed_words(const char* first, va_list& rest, Exec exec) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  while (va_arg(counted, char*) != nullptr) {
    ++count;
  }
  va_end(counted);
  auto** words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i <= count; ++i) {
    words[i] = va_arg(rest, char*);
  }
  const int result = exec(words);
  va_end(rest);
  return result;
}

const char* first_of(Strings words) { return words != nullptr ? words[0] : nullptr; }

}  // namespace

MW_FOLLOW(int, execve, const char* path, Strings words, Strings environment) {
  return follow_exec(next_execve, path, environment, path, words, environment);
}

MW_FOLLOW(int, execv, const char* path, Strings words) {
  return follow_exec(next_execv, path, environ, path, words);
}

MW_FOLLOW(int, execvp, const char* name, Strings words) {
  return follow_exec(next_execvp, name, environ, name, words);
}

MW_FOLLOW(int, execvpe, const char* name, Strings words, Strings environment) {
  return follow_exec(next_execvpe, name, environment, name, words, environment);
}

MW_FOLLOW(int, fexecve, int file, Strings words, Strings environment) {
  return follow_exec(next_fexecve, first_of(words), environment, file, words, environment);
}

MW_FOLLOW(int, execveat, int at, const char* path, Strings words, Strings environment, int flags) {
  return follow_exec(next_execveat, first_of(words), environment, at, path, words, environment,
                     flags);
}

MW_FOLLOW(int, execl, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_listed_words(first, rest, [&](Strings words) { return on_execv(path, words); });
}

MW_FOLLOW(int, execlp, const char* name, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_listed_words(first, rest, [&](Strings words) { return on_execvp(name, words); });
}

MW_FOLLOW(int, execle, const char* path, const char* first, ...) {
  va_list rest;
  va_start(rest, first);
  return with_listed_words(
      first, rest, [&](Strings words) { return on_execve(path, words, va_arg(rest, Strings)); });
}

MW_FOLLOW(int, posix_spawn, pid_t* pid, const char* path, const void* actions,
          const void* attributes, Strings words, Strings environment) {
  return follow_spawn(next_posix_spawn, pid, path, actions, attributes, words, environment);
}

MW_FOLLOW(int, posix_spawnp, pid_t* pid, const char* name, const void* actions,
          const void* attributes, Strings words, Strings environment) {
  return follow_spawn(next_posix_spawnp, pid, name, actions, attributes, words, environment);
}

MW_FOLLOW(int, system, const char* command) {
  begin_launch(Launcher::shell, command, environ);
  return next_system(-1, command);
}

MW_FOLLOW(FILE*, popen, const char* command, const char* mode) {
  begin_launch(Launcher::shell, command, environ);
  return next_popen(static_cast<FILE*>(nullptr), command, mode);
}

MW_FOLLOW(int, pthread_setname_np, pthread_t thread, const char* name) {
  const int error = next_pthread_setname_np(ENOSYS, thread, name);
  if (error == 0) {
    note_thread_name(&thread, name);
  }
  return error;
}

MW_FOLLOW(int, prctl, int request, long a, long b, long c, long d) {
  const int result = next_prctl(-1, request, a, b, c, d);
  if (request == PR_SET_NAME && result == 0) {
    note_thread_name(nullptr, reinterpret_cast<const char*>(a));
  }
  return result;
}

// This ends in a jump: the loader takes the search path and the namespace from its caller.
MW_FOLLOW(void*, dlopen, const char* name, int mode) {
  note_load(name);
  return next_dlopen(static_cast<void*>(nullptr), name, mode);
}

MW_FOLLOW(int, dlclose, void* module) {
  const int result = next_dlclose(-1, module);
  note_unload();
  return result;
}

}  // namespace mw::profile

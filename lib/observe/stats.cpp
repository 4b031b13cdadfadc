#include "lib/observe/stats.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text_line.hpp"
#include "lib/observe/counters.hpp"

namespace mw {
namespace {

constexpr int kOutOfTheWay = 200;  // Above the numbers that programs and shells pick.

bool g_kept = false;
int g_copy = -1;
struct stat g_stderr;

// The last answers, for when a filter forbids asking again.
bool g_copy_will_do = false;
bool g_stderr_will_do = true;

// The program may have closed it, and opened a file of its own under the same number. And a write
// past the limit on a file's size would kill it.
bool will_do(int descriptor) {
  struct stat now {};
  rlimit size{RLIM_INFINITY, RLIM_INFINITY};
  system_call(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &size);
  return system_call(SYS_fstat, descriptor, &now) == 0 && now.st_dev == g_stderr.st_dev &&
         now.st_ino == g_stderr.st_ino &&
         (!S_ISREG(now.st_mode) || now.st_size + sizeof(TextLine) <= size.rlim_cur);
}

// A process mostly ends in its first thread, which has the same id.
uint64_t process_id() {
  const Permit permit;
  return permit ? system_call(SYS_getpid) : own_tid();
}

const char* restriction() {
  switch (confinement()) {
    case Confinement::inherited:
      return " (no bias: a seccomp filter that is not trusted may be in force)";
    case Confinement::installed:
      return " (no more bias: the program has confined itself)";
    default:
      return "";
  }
}

}  // namespace

void keep_stderr_for_stats() {
  if (const Permit permit; permit && cas(g_kept, false, true)) {
    system_call(SYS_fstat, STDERR_FILENO, &g_stderr);
    g_copy = static_cast<int>(system_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, kOutOfTheWay));
  }
}

void check_stderr_for_stats() {
  if (const Permit permit; permit && shared(g_kept).load()) {
    store_hint(g_copy_will_do, will_do(g_copy));
    store_hint(g_stderr_will_do, will_do(STDERR_FILENO));
  }
}

void print_stats(const char* obstacle) {
  TextLine line;
  line << "markword: pid " << process_id() << " (" << program_invocation_short_name << "):";
  for (size_t i = 0; i < kCounterNames.size(); ++i) {
    line << " " << kCounterNames[i] << "=" << total(static_cast<Counter>(i));
  }
  if (obstacle != nullptr) {
    line << " (every lock was left to glibc: " << obstacle << ")";
  } else {
    line << restriction() << (counter_is_forbidden() ? " (the CPU's counter is forbidden)" : "");
  }
  check_stderr_for_stats();
  if (!(load_hint(g_copy_will_do) && line.write_to(g_copy)) && load_hint(g_stderr_will_do)) {
    line.write_to(STDERR_FILENO);
  }
}

}  // namespace mw

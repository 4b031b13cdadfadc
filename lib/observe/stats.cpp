#include "lib/observe/stats.hpp"

#include <fcntl.h>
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

// The program may have closed it, and opened a file of its own under the same number. Under a
// filter that it has installed, that cannot be asked.
bool is_still_stderr(int descriptor) {
  const Permit permit(Confinement::inherited);
  struct stat now {};
  return !permit || (system_call(SYS_fstat, descriptor, &now) == 0 &&
                     now.st_dev == g_stderr.st_dev && now.st_ino == g_stderr.st_ino);
}

// A process mostly ends in its first thread, which has the same id.
uint64_t process_id() {
  const Permit permit(Confinement::inherited);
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
  if (const Permit permit(Confinement::inherited); permit && cas(g_kept, false, true)) {
    system_call(SYS_fstat, STDERR_FILENO, &g_stderr);
    g_copy = static_cast<int>(system_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, kOutOfTheWay));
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
  for (const int descriptor : {g_copy, STDERR_FILENO}) {
    if (is_still_stderr(descriptor) && line.write_to(descriptor)) {
      return;
    }
  }
}

}  // namespace mw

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

// The program may have closed it, and opened a file of its own under the same number.
bool is_still_stderr(int descriptor) {
  struct stat now {};
  return system_call(SYS_fstat, descriptor, &now) == 0 && now.st_dev == g_stderr.st_dev &&
         now.st_ino == g_stderr.st_ino;
}

}  // namespace

void keep_stderr_for_stats() {
  if (cas(g_kept, false, true)) {
    system_call(SYS_fstat, STDERR_FILENO, &g_stderr);
    g_copy = static_cast<int>(system_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, kOutOfTheWay));
  }
}

void print_stats(const char* obstacle) {
  TextLine line;
  line << "markword: pid " << static_cast<uint64_t>(system_call(SYS_getpid)) << " ("
       << program_invocation_short_name << "):";
  for (size_t i = 0; i < kCounterNames.size(); ++i) {
    line << " " << kCounterNames[i] << "=" << total(static_cast<Counter>(i));
  }
  if (obstacle != nullptr) {
    line << " (every lock was left to glibc: " << obstacle << ")";
  }
  for (const int descriptor : {g_copy, STDERR_FILENO}) {
    if (is_still_stderr(descriptor)) {
      line.write_to(descriptor);
      return;
    }
  }
}

}  // namespace mw

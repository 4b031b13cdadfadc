// Stops a program that has misused a lock in a way that no result can report.
#include <markword/monitor.h>
#include <unistd.h>

#include <cstdlib>

#include "lib/base/text_line.hpp"

void mw_internal_stop_v1(const char* reason) {
  (mw::TextLine() << "markword: " << reason).write_to(STDERR_FILENO);
  std::abort();
}

void mw_assert_held(const mw_monitor_t* monitor) {
  if (!mw_holds(monitor)) {
    mw_internal_stop_v1("assertion failed: this thread does not hold the monitor");
  }
}

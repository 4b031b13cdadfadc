// markword dump
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mw {

struct DumpOptions {
  pid_t pid = 0;
  bool stop_all = false;
  std::vector<std::string> debug_dirs;
};

int dump_process(const DumpOptions& options);

}  // namespace mw

// markword dump
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mw {

enum class DumpFormat : bool { text, json };

struct DumpOptions {
  pid_t pid = 0;
  DumpFormat format = DumpFormat::text;
  bool stop_all = false;
  std::vector<std::string> debug_dirs;
};

int dump_process(const DumpOptions& options);

}  // namespace mw

// markword record
#pragma once

#include "tools/markword/preload.hpp"
#include "tools/markword/report.hpp"

namespace mw {

struct RecordOptions {
  Launch launch;
  std::string output = kDefaultProfile;
  uint64_t max_size = profile::kUsualBytes;
  pid_t pid = 0;       // Of a process that is running already, in place of the launch.
  double seconds = 0;  // For how long to record that, or 0 for no limit.
};

// With a launch, it returns only by throwing.
int record(const RecordOptions& options);

}  // namespace mw

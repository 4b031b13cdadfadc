// markword record
#pragma once

#include "tools/markword/preload.hpp"
#include "tools/markword/report.hpp"

namespace mw {

inline constexpr uint64_t kSmallestProfile = 4 << 10;

struct RecordOptions {
  Launch launch;
  std::string output = kDefaultProfile;
  uint64_t max_size = 64 << 20;
};

// Returns only by throwing.
int record(const RecordOptions& options);

}  // namespace mw

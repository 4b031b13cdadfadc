// What the threads do. Each count is made in a fresh process, and is the same in every run.
#pragma once

#include "tests/counting/locks.hpp"
#include "tests/counting/machine.hpp"

namespace mw::counting {

// How long a lock is held, and the pause before it is taken again. Each varies by half either way.
struct Rhythm {
  Nanos hold;
  Nanos pause;
};

// Threads take one lock again and again, and use a line of data under it. The counts are of the
// steady state, but for the spinners, which include the rush at the start.
struct Contention {
  Kind kind;
  int threads;
  Rhythm rhythm;
  int nodes = 1;
  int percent_writes = 100;
  int bystanders = 0;  // More threads, which have used other locks and are now idle.
};
Counts count_contention(const Contention& how);

// Half of 128 threads earn biases, and then the other half take all those locks at once.
inline constexpr int kBiases = 1024;
Counts count_revocations(Kind kind);

// Four threads among the bystanders earn a read bias, and then one of them writes.
Counts count_write_after_reads(int bystanders);

// A wait is given up just as it is signalled, and has to pass that on. The bystanders wait on a
// condition of their own.
Counts count_passed_signal(int bystanders);

}  // namespace mw::counting

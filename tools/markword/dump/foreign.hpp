// The waits of which the runtime keeps no note: for glibc's objects, and on bare futexes. They are
// recognised from outside, and so cost the process nothing.
#pragma once

#include "lib/observe/observer.hpp"
#include "tools/markword/dump/live_thread.hpp"

namespace mw::dump {

struct ForeignWait {
  LockType type;
  uintptr_t
      address;  // Of the object if that is known, or else of the futex. 0 if there is neither.
  std::string_view mechanism{};  // A closer name than its type's.
  std::optional<pid_t> holder{};
  std::string remark{};  // A clause, such as "3 of 4 threads have arrived".
};

class ForeignWaits {
 public:
  // Made before the process is stopped, as it goes through symbol tables.
  ForeignWaits(const Process& process, const Symbolizer& symbols);

  // For a thread that sleeps on a futex.
  ForeignWait of_sleeper(const LiveThread& thread, const LiveThreads& all);

  // For one that does not.
  [[nodiscard]] std::optional<ForeignWait> of_runner(const LiveThread& thread) const;

 private:
  [[nodiscard]] std::string glibc_functions(const Stack& stack) const;
  [[nodiscard]] bool is_held_mutex(uintptr_t address) const;
  [[nodiscard]] ForeignWait barrier_wait(uintptr_t futex) const;
  std::optional<ForeignWait> stream_wait(uintptr_t futex, const LiveThreads& all);
  ForeignWait wait_in_glibc(const LiveThread& thread, const std::string& functions,
                            const LiveThreads& all);

  const Process& process_;
  const Symbolizer& symbols_;
  uintptr_t stream_list_;

  // These are read when they are first needed.
  std::optional<std::map<uintptr_t, uintptr_t>> streams_by_lock_;
  std::map<uintptr_t, pid_t> threads_by_robust_list_;
};

}  // namespace mw::dump

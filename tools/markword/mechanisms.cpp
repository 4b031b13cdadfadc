#include "tools/markword/mechanisms.hpp"

#include <algorithm>
#include <array>

namespace mw {
namespace {

// A function whose name has both of these in it.
struct Sign {
  std::string_view library;
  std::string_view part;
  Mechanism mechanism;
};

constexpr Mechanism kGMutex{"GMutex", Purpose::lock};

// The first that any frame shows decides. So a lock comes before the condition whose wait takes it
// back, and whatever is built on a plain wait comes before that.
constexpr auto kSigns = std::to_array<Sign>({
    {"g_mutex_lock", "", kGMutex},
    {"g_", "bit_lock", {"GLib bit lock", Purpose::lock}},
    {"g_cond_wait", "", {"GCond", Purpose::idle}},
    {"QBasicMutex::", "", {"QMutex", Purpose::lock}},
    {"QMutex::", "", {"QMutex", Purpose::lock}},
    {"QSemaphore::", "", {"QSemaphore", Purpose::either}},
    {"absl::", "SpinLock", {"absl::SpinLock", Purpose::lock}},
    {"absl::", "Mutex::Trans", {"absl::Mutex", Purpose::lock}},
    {"absl::", "CondVar::", {"absl::CondVar", Purpose::idle}},
    {"absl::", "Mutex::Await", {"absl::Condition", Purpose::idle}},
    {"absl::", "Mutex::LockWhen", {"absl::Condition", Purpose::idle}},
    {"absl::", "Notification::", {"absl::Condition", Purpose::idle}},
    {"absl::", "Mutex::", {"absl::Mutex", Purpose::lock}},
    {"AbslInternalPerThreadSemWait", "", {"abseil", Purpose::either}},
    {"std::sys", "lock_contended", {"Rust Mutex", Purpose::lock}},
    {"std::sys", "read_contended", {"Rust RwLock", Purpose::lock}},
    {"std::sys", "write_contended", {"Rust RwLock", Purpose::lock}},
    {"parking_lot::", "RawMutex", {"Rust Mutex", Purpose::lock}},
    {"parking_lot::", "RawRwLock", {"Rust RwLock", Purpose::lock}},
    {"parking_lot::", "Condvar", {"Rust Condvar", Purpose::idle}},
    {"std::sy", "Barrier", {"Rust Barrier", Purpose::lock}},
    {"std::sy", "Condvar", {"Rust Condvar", Purpose::idle}},
    {"std::sy", "::Once::", {"Rust Once", Purpose::lock}},
    {"std::sync::mp", "", {"Rust channel", Purpose::idle}},
    {"std::thread::", "park", {"Rust park", Purpose::idle}},
    {"std::", "__atomic_futex_unsigned", {"std::future", Purpose::idle}},
    {"std::latch::", "", {"std::latch", Purpose::idle}},
    {"std::", "__tree_barrier", {"std::barrier", Purpose::lock}},
    {"std::", "__atomic_semaphore", {"semaphore", Purpose::either}},
    {"std::", "__atomic_wait", {"atomic::wait", Purpose::either}},
    {"__cxa_guard_acquire", "", {"once", Purpose::lock}},
    {"flockfile", "", {"flockfile", Purpose::lock}},
    {"pthread_spin_lock", "", {"spin lock", Purpose::lock}},
});

bool shows(const Frame& frame, const Sign& sign) {
  return frame.function.find(sign.library) != std::string::npos &&
         frame.function.find(sign.part) != std::string::npos;
}

}  // namespace

std::optional<Mechanism> mechanism_in(std::span<const Frame* const> stack) {
  const auto past_libc = std::ranges::find_if_not(stack, [](const Frame* frame) {
    return is_in_glibc(*frame) || frame->module.starts_with("libmarkword");
  });
  // Of GLib's functions that wait, only GMutex's has no name in a stripped library.
  if (past_libc != stack.end() && (*past_libc)->module.starts_with("libglib-") &&
      (*past_libc)->function.empty()) {
    return kGMutex;
  }
  const auto caller = std::find_if_not(past_libc, stack.end(),
                                       [](const Frame* frame) { return is_lock_wrapper(*frame); });
  for (const Sign& sign : kSigns) {
    if (std::any_of(stack.begin(), caller,
                    [&](const Frame* frame) { return shows(*frame, sign); })) {
      return sign.mechanism;
    }
  }
  return std::nullopt;
}

}  // namespace mw

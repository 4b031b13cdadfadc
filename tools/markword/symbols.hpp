// Names for the addresses of another program, from libdw. Every string returned is inert text.
#pragma once

#include <sys/types.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct Dwfl;

namespace mw {

class FileSearch;

struct Frame {
  std::string function;  // Empty without a symbol.
  std::string module;    // A file name without its directory; empty outside every module.
  uint64_t offset = 0;   // The address as the module's ELF file has it.
  std::string file;      // Empty without debug information.
  int line = 0;
};

// "push", else "libqueue.so+0x1234".
std::string name_of(const Frame& frame);

// "push (queue.c:12)", else "push (libqueue.so+0x1234)", else "libqueue.so+0x1234".
std::string describe(const Frame& frame);

bool is_in_glibc(const Frame& frame);

// Whether it only passes a lock call on, as std::mutex::lock does, or is part of a library's lock.
bool is_lock_wrapper(const Frame& frame);

// Where the runtime is linked statically, only names tell its frames. Programs may use its
// namespace too, so that counts only in a stack that is seen to end in the runtime.
bool ends_in_static_runtime(const Frame& frame);
bool has_name_of_runtime(const Frame& frame);

// The innermost frame that is none of these, or the first if there is none. A thread that waits for
// one of glibc's locks is inside glibc, which the interposer or a library's lock has called.
template <class Stack, class FrameOf = std::identity>
auto first_caller(const Stack& stack, FrameOf frame_of = {}) {
  const auto past_glibc = std::ranges::find_if_not(stack, is_in_glibc, frame_of);
  const bool is_passed_on = past_glibc != stack.end() && is_lock_wrapper(frame_of(*past_glibc));
  auto start = is_passed_on ? past_glibc : stack.begin();
  if (std::ranges::any_of(stack, ends_in_static_runtime, frame_of)) {
    for (auto frame = start; frame != stack.end(); ++frame) {
      start = has_name_of_runtime(frame_of(*frame)) ? std::next(frame) : start;
    }
  }
  const auto caller = std::ranges::find_if_not(start, stack.end(), is_lock_wrapper, frame_of);
  return caller != stack.end() && !is_in_glibc(frame_of(*caller)) ? caller : stack.begin();
}

inline std::span<const Frame> without_lock_wrappers(std::span<const Frame> stack) {
  return {first_caller(stack), stack.end()};
}

// Separate debug files are found by build id and by debug link, beside the module, in
// `debug_dirs` and in /usr/lib/debug. Failures throw std::runtime_error.
class Symbolizer {
 public:
  // The modules that a live process has mapped, at their addresses there.
  static Symbolizer for_process(pid_t pid, std::span<const std::string> debug_dirs = {});

  // One ELF file, at the addresses in its own headers. If it is a copy, `name` is the original's.
  static Symbolizer for_file(const std::string& path, std::span<const std::string> debug_dirs = {},
                             const std::string& name = {});

  // A caller may report other modules to it, and then ends that report through another call.
  [[nodiscard]] Dwfl* dwfl() const;

  // The function at `pc`, then those that it was inlined into. Never empty. For a return address
  // pass one less, which lies inside the call.
  [[nodiscard]] std::vector<Frame> frames_at(uint64_t pc) const;

  // "table+0x28", else "libqueue.so+0x4028"; nothing for the heap and for stacks.
  [[nodiscard]] std::optional<std::string> object_at(uint64_t address) const;

  struct Place {
    std::string path;  // Raw, as is the build id.
    std::string build_id;
    uint64_t offset;
  };
  [[nodiscard]] std::optional<Place> place_of(uint64_t address) const;

  // The raw build id of the first module; empty if it has none.
  [[nodiscard]] std::string build_id() const;

 private:
  struct Indexes;

  explicit Symbolizer(std::span<const std::string> debug_dirs);

  void end_report() const;

  std::shared_ptr<FileSearch> search_;  // libdw keeps pointers into it.
  std::shared_ptr<Dwfl> dwfl_;
  std::shared_ptr<Indexes> indexes_;
};

}  // namespace mw

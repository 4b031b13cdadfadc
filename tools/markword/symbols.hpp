// Names for the addresses of another program, from libdw. Every string returned is inert text.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

struct Dwfl;

namespace mw {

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

// Drops the innermost frames that only pass a lock call on, such as std::mutex::lock.
std::span<const Frame> without_lock_wrappers(std::span<const Frame> stack);

// Separate debug files are found by build id and by debug link, beside the module, in
// `debug_dirs` and in /usr/lib/debug, and never over the network: making a Symbolizer removes
// DEBUGINFOD_URLS from the environment. Failures throw std::runtime_error.
class Symbolizer {
 public:
  // The modules that a live process has mapped, at their addresses there.
  static Symbolizer for_process(pid_t pid, std::span<const std::string> debug_dirs = {});

  // One ELF file, at the addresses in its own headers.
  static Symbolizer for_file(const std::string& path, std::span<const std::string> debug_dirs = {});

  [[nodiscard]] Dwfl* dwfl() const { return dwfl_.get(); }

  // The function at `pc`, then those that it was inlined into. Never empty. For a return address
  // pass one less, which lies inside the call.
  [[nodiscard]] std::vector<Frame> frames_at(uint64_t pc) const;

  // "table+0x28", else "libqueue.so+0x4028"; nothing for the heap and for stacks.
  [[nodiscard]] std::optional<std::string> object_at(uint64_t address) const;

  // The raw build id of the first module; empty if it has none.
  [[nodiscard]] std::string build_id() const;

 private:
  struct Search;

  explicit Symbolizer(std::span<const std::string> debug_dirs);

  std::shared_ptr<Search> search_;  // libdw keeps pointers into it.
  std::shared_ptr<Dwfl> dwfl_;
};

}  // namespace mw

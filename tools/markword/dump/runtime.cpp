#include "tools/markword/dump/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/markword/program.hpp"

namespace mw::dump {
namespace {

constexpr uintptr_t kLargestData = 64 << 20;  // Beyond that, a file is hardly a program.

// Searches the mapping that a line of /proc/PID/maps describes.
const Descriptor* search(const Process& process, const std::string& mapping) {
  const Words range = split(mapping, "- ");
  const uintptr_t start = std::stoull(range.at(0), nullptr, 16);
  const uintptr_t end = std::stoull(range.at(1), nullptr, 16);
  std::string data(std::min(end - start, kLargestData), '\0');
  process.read(start, data.data(), data.size());
  const std::string_view magic(DescriptorHeader::kMagic.data(), DescriptorHeader::kMagic.size());
  for (size_t at = 0; (at = data.find(magic, at)) != std::string::npos; ++at) {
    const auto* remote = reinterpret_cast<const DescriptorHeader*>(start + at);
    if (const auto header = process.read(remote); header && header->self == remote) {
      return reinterpret_cast<const Descriptor*>(remote);
    }
  }
  return nullptr;
}

void check_version(const Process& process, const DescriptorHeader& theirs) {
  const DescriptorHeader ours{.self = nullptr, .layout = descriptor_layout()};
  if (theirs.version != ours.version || theirs.layout != ours.layout) {
    fail(
        "process {} has {}version {} of the runtime, and this command reads version {}; "
        "use the markword command that came with that runtime",
        process.pid(), theirs.version == ours.version ? "another build of " : "",
        fmt::join(theirs.version, "."), fmt::join(ours.version, "."));
  }
}

}  // namespace

// A static copy can be in any file, and of several copies only one has started.
Descriptor find_descriptor(const Process& process) {
  Words mappings = split(proc_file(process.live_thread(), "maps"), "\n");
  std::erase_if(mappings, [](const std::string& mapping) {
    return mapping.find(" rw-p ") == std::string::npos || mapping.find('/') == std::string::npos;
  });
  const auto is_shared_copy = [](const std::string& mapping) {
    return mapping.substr(mapping.rfind('/') + 1).starts_with("libmarkword");
  };
  const bool is_loaded = std::ranges::any_of(mappings, is_shared_copy);
  std::ranges::stable_partition(mappings, is_shared_copy);

  std::optional<Descriptor> unstarted;
  for (const std::string& mapping : mappings) {
    const Descriptor* remote = search(process, mapping);
    if (const auto descriptor = remote != nullptr ? process.read(remote) : std::nullopt) {
      check_version(process, descriptor->header);
      if (const auto startup = process.read(descriptor->startup); startup && startup->done) {
        return *descriptor;
      }
      unstarted = unstarted ? unstarted : descriptor;
    }
  }
  if (unstarted) {
    return *unstarted;
  }
  if (is_loaded) {
    fail("cannot find the runtime's state in process {}: it is still loading, or corrupt",
         process.pid());
  }
  fail("process {} does not use markword; start it with 'markword run', or link it to libmarkword",
       process.pid());
}

}  // namespace mw::dump

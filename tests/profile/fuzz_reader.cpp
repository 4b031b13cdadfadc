// For libFuzzer: any bytes are either refused, or make a profile that can be added up.
#include <cstring>

#include "tools/markword/profile/summary.hpp"

namespace {

using namespace mw::profile;

// Looks up every reference that a report does.
void walk(const Profile& profile) {
  const Summary summary = summarize(profile);
  const auto visit_stack = [&](Ref stack) {
    for (const CodeAddress place :
         stack != 0 ? profile.stacks.at(stack) : std::vector<CodeAddress>()) {
      (void)(place.module == 0 || profile.modules.at(place.module).path.empty());
    }
  };
  for (const auto& [ref, tally] : profile.tallies) {
    (void)profile.processes.at(profile.threads.at(tally.thread).process);
    visit_stack(tally.stack);
  }
  for (const auto& [ref, thread] : profile.threads) {
    (void)profile.processes.at(thread.process);
    (void)(thread.parked.lock == 0 || profile.locks.at(thread.parked.lock).address == 0);
    visit_stack(thread.parked.stack);
  }
  for (const auto& [ref, lock] : profile.locks) {
    visit_stack(lock.origin);
  }
  for (const SpanEntry& span : profile.spans) {
    (void)profile.tallies.at(span.tally);
  }
  for (const LockSummary& lock : summary.contended) {
    (void)profile.processes.at(lock.lock.process);
    for (const auto& [stack, ns] : lock.of(Role::waiter).ns_by_stack()) {
      visit_stack(stack);
    }
  }
  (void)profile.duration_ns();
}

void try_to_read(std::string_view file) {
  try {
    walk(parse_profile(read_packed([&](uint64_t offset, size_t size, std::string& to) {
      to += file.substr(std::min(offset, file.size()), size);
    })));
  } catch (const Refusal&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string file(data, data + size);
  try_to_read(file);
  if (size >= sizeof(Header)) {  // Again as unfinished, where no checksum stands in the way.
    std::memset(&file[offsetof(Header, end_ns)], 0, sizeof Header::end_ns);
    try_to_read(file);
  }
  return 0;
}

#include "tests/explorer/trace.hpp"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <sstream>

#include "tests/explorer/scheduler.hpp"

extern "C" const char __executable_start[];

namespace mw::sim {
namespace {

constexpr size_t kLongestTrace = 4000;

struct Event {
  int thread;
  const char* action;
  const void* site;
  const void* address;
  uint64_t value;
  bool early;
};

std::vector<Event> g_events;

using Sources = std::map<const void*, std::string>;

// addr2line prints each address, and then a line for each level of inlining.
void look_up(Sources& sources) {
  std::ostringstream command;
  command << "addr2line --addresses --inlines --basenames --exe=/proc/" << getpid() << "/exe";
  for (const auto& [site, source] : sources) {
    command << ' ' << std::hex << offset_in_program(site) - 1;
  }
  FILE* output = popen(command.str().c_str(), "r");
  auto next = sources.begin();
  std::string* source = nullptr;
  for (char word[256]; output != nullptr && std::fscanf(output, "%255s%*[^\n]", word) == 1;) {
    const std::string_view place = word;
    if (place.starts_with("0x")) {
      source = &next++->second;
    } else if (!place.starts_with("atomic") && !place.starts_with("port.hpp")) {
      *source += (source->empty() ? "" : " < ") + std::string(place);
    }
  }
  if (output != nullptr) {
    pclose(output);
  }
}

}  // namespace

void clear_trace() { g_events.clear(); }

void record(const char* action, const void* site, const void* address, uint64_t value, bool early) {
  g_events.push_back({g_running->index, action, site, address, value, early});
}

void print_trace() {
  const auto events = std::span(g_events).last(std::min(g_events.size(), kLongestTrace));
  Sources sources;
  for (const Event& event : events) {
    sources[event.site];
  }
  look_up(sources);
  for (const Event& event : events) {
    std::printf("T%d %-8s %-5s %14p %16" PRIx64 "  %s\n", event.thread, event.action,
                event.early ? "early" : "", event.address, event.value,
                sources[event.site].c_str());
  }
}

uintptr_t offset_in_program(const void* site) {
  return reinterpret_cast<uintptr_t>(site) - reinterpret_cast<uintptr_t>(__executable_start);
}

std::string source_of(const void* site) {
  Sources sources{{site, ""}};
  look_up(sources);
  return sources[site];
}

}  // namespace mw::sim

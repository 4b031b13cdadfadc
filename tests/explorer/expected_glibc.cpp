// Stands in for the interposer's start-up. Scenarios use only objects that are ours.
#include "lib/preload/glibc.hpp"
#include "tests/explorer/world.hpp"

namespace mw::glibc {

constinit Facts g_facts{};
constinit Keeper g_keeper = Keeper::markword;

Keeper settle_keeper() { return Keeper::markword; }

void* look_up(const char* name, const char* /*version*/) {
  world::fail(std::string("a call was passed to glibc's ") + name);
}

const pid_t& id_from_cpu_clock() {
  static thread_local pid_t id;
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return id = ~(clock >> 3);
}

}  // namespace mw::glibc

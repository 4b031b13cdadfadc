#include "tests/explorer/process.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "tests/explorer/memory.hpp"
#include "tests/explorer/trace.hpp"
#include "tests/explorer/weakening.hpp"
#include "tests/explorer/world.hpp"

namespace mw::sim {
namespace {

struct Handlers {
  void (*prepare)();
  void (*parent)();
  void (*child)();
};

// The runtime starts before any variable of this file could be constructed.
std::vector<Handlers>& fork_handlers() {
  static std::vector<Handlers> handlers;
  return handlers;
}

constinit std::span<char> g_wiped;
pid_t g_process_id = 1;

void run_each(std::ranges::range auto&& all, void (*Handlers::*which)()) {
  for (const Handlers& handlers : all) {
    if (handlers.*which != nullptr) {
      (handlers.*which)();
    }
  }
}

// The child's memory has all that the other threads had done.
void become_child(const void* site) {
  record("forked", site, nullptr, 0);
  for (const Thread& thread : threads()) {
    order_threads(thread, *g_running);
  }
  keep_only_running_thread();
  restart_census();
  ++g_process_id;
  plain_access({g_wiped.data(), g_wiped.size(), site}, /*writes=*/true);
  std::ranges::fill(g_wiped, 0);
}

}  // namespace

bool branch() {
  const pid_t child = ::fork();
  int status = 0;
  if (child < 0 || (child > 0 && waitpid(child, &status, 0) != child) || WIFSIGNALED(status)) {
    world::fail("a copy of the process could not run, or was killed");
  }
  if (status != 0) {
    _exit(1);  // The copy has said why.
  }
  return child == 0;
}

void fork(bool with_handlers, const std::function<void()>& in_child) {
  const auto handlers =
      std::span(fork_handlers()).first(with_handlers ? fork_handlers().size() : 0);
  run_each(std::views::reverse(handlers), &Handlers::prepare);
  switch_point(__builtin_return_address(0));
  if (branch()) {
    become_child(__builtin_return_address(0));
    run_each(handlers, &Handlers::child);
    in_child();
    g_running = nullptr;  // Destructors run outside the simulation.
    std::exit(0);
  }
  run_each(handlers, &Handlers::parent);
}

pid_t process_id() { return g_process_id; }

long wipe_on_fork(std::span<char> memory) {
  g_wiped = memory;
  return 0;
}

extern "C" int __wrap_pthread_atfork(void (*prepare)(), void (*parent)(), void (*child)()) {
  fork_handlers().push_back({prepare, parent, child});
  return 0;
}

}  // namespace mw::sim

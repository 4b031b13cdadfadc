#include "lib/observe/check/outbox.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <unistd.h>

#include <climits>

#include "futex/memory.hpp"
#include "futex/spin.hpp"
#include "lib/base/text_line.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::checker {

constinit Ring* g_ring = nullptr;

namespace {

// Reserved at start-up, as a sandbox may forbid mmap later.
constinit char* g_memory = nullptr;
constinit size_t g_memory_used = 0;

// The kernel takes a dead holder's id out of a robust mutex.
bool has_reader() {
  return (shared(g_ring->reader.__data.__lock).load(kRelaxed) & FUTEX_TID_MASK) != 0;
}

}  // namespace

bool open_ring(std::string_view profile) {
  std::array<char, PATH_MAX + kRingSuffix.size()> path{};
  std::ranges::copy(
      kRingSuffix,
      std::copy_n(profile.data(), std::min<size_t>(profile.size(), PATH_MAX - 1), path.data()));
  const long file = system_call(SYS_openat, AT_FDCWD, path.data(), O_RDWR | O_CLOEXEC | O_NOCTTY);
  if (file == -ENOENT) {
    return false;
  }
  if (file >= 0) {
    g_ring = reinterpret_cast<Ring*>(map_memory(sizeof(Ring), MAP_SHARED, file));
    system_call(SYS_close, file);
  }
  if (g_ring != nullptr) {
    g_memory = profile::map_private(g_ring->process_bytes);
  }
  if (g_memory == nullptr) {
    TextLine line;
    line << "markword: pid " << system_call(SYS_getpid) << " is not checked: "
         << (file < 0 ? "it cannot open a file of 'markword check'" : "it lacks address space");
    line.write_to(STDERR_FILENO);
  }
  return g_memory != nullptr;
}

void send(const Event& event) {
  for (Nap nap; has_reader();) {
    const uint64_t ticket = shared(g_ring->head).load();
    Slot& slot = g_ring->slot_of(ticket);
    const uint64_t empty = Slot::state_of(ticket, Phase::empty);
    const uint64_t writing = Slot::state_of(ticket, Phase::writing);
    const uint64_t state = shared(slot.state).load();
    if (state < empty && state != Slot::kRetired) {
      nap.take();  // The last lap's event is still there.
      continue;
    }
    const bool is_ours = state == empty && cas(slot.state, empty, writing);
    cas(g_ring->head, ticket, ticket + 1);
    if (is_ours) {
      slot.event = event;
      if (cas(slot.state, writing, Slot::state_of(ticket, Phase::full))) {
        return;
      }
    }
  }
}

Serial new_serial() { return ++shared(g_ring->serials); }

void* take_memory(size_t bytes) {
  bytes = profile::in_whole_blocks(bytes);
  const size_t start = shared(g_memory_used).fetch_add(bytes);
  return start + bytes <= g_ring->process_bytes ? g_memory + start : nullptr;
}

}  // namespace mw::checker

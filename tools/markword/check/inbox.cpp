#include "tools/markword/check/inbox.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <random>

#include "arch/port.hpp"
#include "tools/markword/failure.hpp"
#include "tools/markword/owned_descriptor.hpp"

namespace mw::checker {
namespace {

// A write takes nanoseconds. To give up on a writer that was only preempted costs one slot.
constexpr std::chrono::milliseconds kPatienceWithWriter{250};

Ring* create_ring(const std::filesystem::path& path) {
  const OwnedDescriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  void* ring = MAP_FAILED;
  errno = file ? posix_fallocate(file.get(), 0, sizeof(Ring)) : errno;
  if (errno == 0) {
    ring = mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  }
  if (ring == MAP_FAILED) {
    const std::string reason = error_text();
    if (file) {
      unlink(path.c_str());
    }
    fail("cannot make '{}': {}", inert(path.native()), reason);
  }
  return static_cast<Ring*>(ring);
}

}  // namespace

Inbox::Inbox(std::filesystem::path path, uint64_t process_bytes)
    : path_(std::move(path)), ring_(create_ring(path_)) {
  std::random_device device;
  ring_->process_bytes = process_bytes;
  ring_->first_stamp = std::uniform_int_distribution<uint32_t>(1, INT32_MAX)(device);
  pthread_mutexattr_t robust;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutexattr_setpshared(&robust, PTHREAD_PROCESS_SHARED);
  if (const int error = pthread_mutex_init(&ring_->reader, &robust); error != 0) {
    unlink(path_.c_str());
    fail("cannot make a robust mutex: {}", error_text(error));
  }
  pthread_mutex_lock(&ring_->reader);
}

Inbox::~Inbox() {
  pthread_mutex_unlock(&ring_->reader);
  munmap(ring_, sizeof(Ring));
  unlink(path_.c_str());
}

std::optional<Event> Inbox::take() {
  while (tail_ != end_) {
    Slot& slot = ring_->slot_of(tail_);
    const uint64_t state = shared(slot.state).load();
    if (state == Slot::state_of(tail_, Phase::full)) {
      const Event event = slot.event;
      // Pairs with the CAS that takes the slot.
      shared(slot.state).store(Slot::state_of(tail_++ + Slot::kCount, Phase::empty), kRelease);
      stalled_since_.reset();
      return event;
    }
    if (state == Slot::kRetired && tail_ < shared(ring_->head).load()) {
      ++tail_;
    } else if (state == Slot::state_of(tail_, Phase::writing) && gives_up_on_writer()) {
      cas(slot.state, state, Slot::kRetired);
      cas(ring_->head, tail_, tail_ + 1);
      stalled_since_.reset();
    } else {
      break;
    }
  }
  return std::nullopt;
}

bool Inbox::gives_up_on_writer() {
  stalled_since_ = stalled_since_.value_or(Clock::now());
  return end_ || Clock::now() - *stalled_since_ > kPatienceWithWriter;
}

void Inbox::close() { end_ = shared(ring_->head).load(); }

void Inbox::announce(uint64_t orders_kept) { store_hint(ring_->orders_kept, orders_kept); }

uint32_t Inbox::unchecked_threads() const { return shared(ring_->unchecked_threads).load(); }

}  // namespace mw::checker

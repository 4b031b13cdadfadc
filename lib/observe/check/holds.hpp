// The locks that one thread holds, in the order in which it took them. Every operation takes
// constant time on average, however many there are.
#pragma once

#include <utility>

#include "lib/observe/check/outbox.hpp"
#include "lib/observe/check/trail.hpp"
#include "lib/observe/profile/arena.hpp"

namespace mw::checker {

using profile::Key;

struct Hold {
  static constexpr uint32_t kUntold = UINT32_MAX;

  LockName lock;
  Key key;  // Of the lock and the mode.
  Hold* earlier;
  Hold* later;
  Hold* next;  // In its bucket, or among the spares.
  uint32_t entries;
  uint32_t told_at;  // Its depth, as the command has it. The untold holds come last.
  Ref stack;         // The trail, once it has been unwound.
  bool shared;
  bool is_lost;  // Another thread has released the lock, and has set this.
  Trail trail;
};

// Only its thread changes it. Another may call find() at any time: no memory is ever unmapped, and
// the worst that it gets is a wrong answer about a lock that the program misuses.
class Holds {
 public:
  void start() {
    while (last_ != nullptr) {
      remove(*last_);
    }
    if (buckets_ == nullptr) {
      buckets_ = first_buckets_.data();
      mask_ = first_buckets_.size() - 1;
    }
  }

  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] Hold* last() const { return last_; }

  // Stands for the set of locks and their modes, in any order.
  [[nodiscard]] Key key() const { return key_; }

  [[nodiscard]] Hold* find(uint64_t address) const {
    Hold* hold = bucket_of(address);
    for (uint32_t left = count_; hold != nullptr && hold->lock.address != address; --left) {
      hold = left != 0 ? hold->next : nullptr;
    }
    return hold;
  }

  // Null if there is no memory. The caller leaves the trail.
  [[gnu::always_inline]] Hold* add(LockName lock, bool shared, Key key) {
    if ((spares_ == nullptr || count_ > mask_) && !grow()) [[unlikely]] {
      return nullptr;
    }
    Hold& hold = *spares_;
    spares_ = hold.next;
    hold.lock = lock;
    hold.key = key;
    hold.earlier = last_;
    hold.later = nullptr;
    hold.entries = 1;
    hold.told_at = Hold::kUntold;
    hold.stack = 0;
    hold.shared = shared;
    hold.is_lost = false;
    if (last_ != nullptr) {
      last_->later = &hold;
    }
    last_ = &hold;
    enter_in_bucket(hold);
    key_ += key;
    ++count_;
    return &hold;
  }

  [[gnu::always_inline]] void remove(Hold& hold) {
    for (Hold* later = hold.later; later != nullptr && later->told_at != Hold::kUntold;
         later = later->later) {
      later->told_at = Hold::kUntold;
    }
    (hold.later != nullptr ? hold.later->earlier : last_) = hold.earlier;
    if (hold.earlier != nullptr) {
      hold.earlier->later = hold.later;
    }
    Hold** link = &bucket_of(hold.lock.address);
    while (*link != &hold) {
      link = &(*link)->next;
    }
    *link = hold.next;
    hold.next = spares_;
    spares_ = &hold;
    key_ -= hold.key;
    --count_;
  }

  template <class Test>
  void remove_if(Test test) {
    for (Hold* hold = last_; hold != nullptr; hold = hold->earlier) {
      if (test(*hold)) {
        remove(*hold);
      }
    }
  }

 private:
  [[nodiscard]] Hold*& bucket_of(uint64_t address) const {
    // In this order, a mask that has grown comes with the buckets that it is for.
    const uint32_t mask = shared(mask_).load(kAcquire);
    return buckets_[address * 0x9e3779b97f4a7c15 >> 40 & mask];
  }

  void enter_in_bucket(Hold& hold) {
    hold.next = std::exchange(bucket_of(hold.lock.address), &hold);
  }

  [[gnu::noinline]] bool grow() {
    if (count_ > mask_) {
      const size_t size = size_t{count_} * 4;
      auto** more = take_memory_for<Hold*>(size);
      if (more == nullptr) {
        return false;
      }
      buckets_ = more;
      shared(mask_).store(size - 1, kRelease);  // Pairs with bucket_of().
      for (Hold* hold = last_; hold != nullptr; hold = hold->earlier) {
        enter_in_bucket(*hold);
      }
    }
    spares_ = spares_ != nullptr ? spares_ : take_memory_for<Hold>();
    return spares_ != nullptr;
  }

  Hold* last_;
  Hold* spares_;
  Hold** buckets_;
  uint32_t mask_;
  uint32_t count_;
  Key key_;
  std::array<Hold*, 32> first_buckets_;
};

}  // namespace mw::checker

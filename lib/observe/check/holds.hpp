// The locks that one thread holds, in the order in which it took them. Every operation takes
// constant time on average, however many there are: a few are only a list, and more are hashed.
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
  bool is_hashed;
  bool is_lost;  // Another thread has released the lock, and has set this.
  Trail trail;
};

// Only its thread changes it. Another may call find() at any time: no memory is ever unmapped, and
// the worst that it gets is a wrong answer about a lock that the program misuses.
class Holds {
 public:
  [[nodiscard]] uint32_t count() const { return count_; }
  [[nodiscard]] Hold* last() const { return last_; }

  // Stands for the set of locks and their modes, in any order.
  [[nodiscard]] Key key() const { return key_; }

  [[nodiscard, gnu::always_inline]] Hold* find(uint64_t address) const {
    const uint32_t count = shared(count_).load(kAcquire);  // Pairs with add().
    return count <= kFew ? follow(last_, &Hold::earlier, address, count)
                         : follow(bucket_of(address), &Hold::next, address, count);
  }

  // Whether add() can do without make_room(), which has to come just before it otherwise.
  [[nodiscard]] bool has_room() const { return spares_ != nullptr && count_ < kFew; }

  // False if there is no memory.
  bool make_room() {
    const bool grows = count_ >= kFew && count_ > mask_;
    if (grows) {
      const size_t size = size_t{count_} * 4;
      auto** more = take_memory_for<Hold*>(size);
      if (more == nullptr) {
        return false;
      }
      buckets_ = more;
      shared(mask_).store(size - 1, kRelease);  // Pairs with bucket_of().
    }
    for (Hold* hold = grows || count_ == kFew ? last_ : nullptr; hold != nullptr;
         hold = hold->earlier) {
      if (grows || !hold->is_hashed) {
        hash(*hold);
      }
    }
    spares_ = spares_ != nullptr ? spares_ : take_memory_for<Hold>();
    return spares_ != nullptr;
  }

  // The caller leaves the trail.
  [[gnu::always_inline]] Hold& add(LockName lock, bool is_shared, Key key) {
    Hold& hold = *spares_;
    spares_ = hold.next;
    hold.lock = lock;
    hold.key = key;
    hold.earlier = last_;
    hold.later = nullptr;
    hold.entries = 1;
    hold.told_at = Hold::kUntold;
    hold.stack = 0;
    hold.shared = is_shared;
    hold.is_hashed = false;
    hold.is_lost = false;
    if (last_ != nullptr) {
      last_->later = &hold;
    }
    last_ = &hold;
    if (count_ >= kFew) [[unlikely]] {
      hash(hold);
    }
    key_ += key;
    shared(count_).store(count_ + 1, kRelease);  // Past a few, there are buckets.
    return hold;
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
    if (hold.is_hashed) [[unlikely]] {
      Hold** link = &bucket_of(hold.lock.address);
      while (*link != &hold) {
        link = &(*link)->next;
      }
      *link = hold.next;
    }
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
  static constexpr uint32_t kFew = 8;

  // Another thread may be led in a circle, hence the count.
  static Hold* follow(Hold* hold, Hold* Hold::*link, uint64_t address, uint32_t count) {
    for (; hold != nullptr && count > 0; hold = hold->*link, --count) {
      if (hold->lock.address == address) {
        return hold;
      }
    }
    return nullptr;
  }

  [[nodiscard]] Hold*& bucket_of(uint64_t address) const {
    // In this order, a mask that has grown comes with the buckets that it is for.
    const uint32_t mask = shared(mask_).load(kAcquire);
    return buckets_[address * 0x9e3779b97f4a7c15 >> 40 & mask];
  }

  void hash(Hold& hold) {
    hold.is_hashed = true;
    hold.next = std::exchange(bucket_of(hold.lock.address), &hold);
  }

  Hold* last_;
  Hold* spares_;
  Hold** buckets_;
  uint32_t mask_;
  uint32_t count_;
  Key key_;
};

}  // namespace mw::checker

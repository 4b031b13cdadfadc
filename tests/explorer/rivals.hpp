// Objects that have no monitor of their own, and compete for the same entries of the table.
#pragma once

#include <array>

#include "tests/explorer/scenario.hpp"
#include "tests/support/rival_addresses.hpp"

namespace mw::test {

class Attachment {
 public:
  explicit Attachment(const void* object) { CHECK(mw_attach(object, &monitor_) == 0); }
  ~Attachment() { CHECK(mw_detach(monitor_) == 0); }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;

  mw_monitor_t* operator*() const { return monitor_; }

 private:
  mw_monitor_t* monitor_ = nullptr;
};

class Rivals {
 public:
  struct Member {
    const void* address;
    Guarded data{};
  };

  Member& any() { return members_.at(between(0, last_)); }

  void visit() {
    Member& member = any();
    const Attachment monitor(member.address);
    if (lock_somehow(
            *monitor, [](mw_monitor_t* m) { return mw_enter(m); },
            [](mw_monitor_t* m) { return mw_try_enter(m); }, mw_enter_until)) {
      member.data.write();
      CHECK(*Attachment(member.address) == *monitor && mw_exit(*monitor) == 0);
    }
  }

  // Gives back what deflate=off has left.
  void retire() {
    for (const Member& member : members_) {
      CHECK(mw_destroy(*Attachment(member.address)) == 0);
    }
  }

 private:
  // They differ from the last round's, which still have their entries.
  static Member next() {
    static uint64_t count = 0;
    return {rival_address(count++)};
  }

  std::array<Member, 3> members_{next(), next(), next()};
  int last_ = between(0, 2);
};

}  // namespace mw::test

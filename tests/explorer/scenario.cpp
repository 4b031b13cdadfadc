#include "tests/explorer/scenario.hpp"

#include <algorithm>

#include "lib/base/options.hpp"
#include "lib/monitor/mark_word.hpp"

namespace mw::test {

std::vector<Scenario>& Scenario::all() {
  static std::vector<Scenario> scenarios;
  return scenarios;
}

bool Scenario::add(Scenario scenario) {
  all().push_back(scenario);
  return true;
}

void check_failed(const char* file, int line, const char* condition) {
  world::fail(std::string(file) + ":" + std::to_string(line) + ": not true: " + condition);
}

world::ThreadName Crew::add(std::function<void()> body) {
  return threads_.emplace_back(world::spawn(std::move(body)));
}

void Crew::add(int count, const std::function<void()>& body) {
  for (int i = 0; i < count; ++i) {
    add(body);
  }
}

void Crew::join() {
  std::ranges::for_each(threads_, world::join);
  threads_.clear();
}

void Progress::advance() {
  shared(count_).fetch_add(1);
  futex::wake(&count_, futex::kEveryone);
}

void Progress::await(uint32_t count) const {
  for (uint32_t seen = 0; (seen = shared(count_).load()) < count;) {
    futex::wait(&count_, seen);
  }
}

void Guarded::write() {
  const uint32_t before = version_++;
  world::dawdle();
  CHECK(before % 2 == 0 && version_++ == before + 1);
}

void Guarded::read() const {
  const uint32_t before = version_;
  world::dawdle();
  CHECK(before % 2 == 0 && version_ == before);
}

// Usually none. One takes the home slot, and sixteen leave no record within reach.
Crowding::Crowding(const void* word) {
  const uint64_t slots = one_in(6) ? one_of({1, 1, 16}) : 0;
  if (slots == 0) {
    return;
  }
  candidates_ = static_cast<mw_monitor_t*>(world::allocate(kCandidates * sizeof(mw_monitor_t)));
  const uint64_t home = mw_internal_home_slot(static_cast<const uint64_t*>(word));
  for (uint64_t slot = home; slot < home + slots; ++slot) {
    mw_monitor_t* monitor = std::find_if(candidates_, candidates_ + kCandidates, [=](auto& m) {
      return mw_internal_home_slot(&m.mw_internal_word) == slot % MarkWord::kSlots;
    });
    CHECK(monitor != candidates_ + kCandidates && mw_enter(monitor) == 0);
    held_.push_back(monitor);
  }
}

Crowding::~Crowding() {
  for (mw_monitor_t* monitor : held_) {
    CHECK(mw_exit(monitor) == 0 && mw_destroy(monitor) == 0);
  }
  if (candidates_ != nullptr) {
    world::release(candidates_, kCandidates * sizeof(mw_monitor_t));
  }
}

bool deflates() { return option(Option::deflate) != 0; }

}  // namespace mw::test

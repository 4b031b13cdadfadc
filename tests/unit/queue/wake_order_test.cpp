// The orders in which HotSpot (OpenJDK 8, -XX:SyncKnobs=QMode=N) lets parked threads enter.
#include <deque>
#include <string_view>

#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

using Orders = std::array<std::string_view, 5>;  // By qmode.

class WakeOrder : public WithMonitor, public testing::WithParamInterface<const char*> {
 protected:
  // Each thread is parked before the next arrives.
  void block(std::string_view names) { park(names, mw_enter); }

  void wait(std::string_view names) {
    park(names, [](mw_monitor_t* monitor) {
      mw_enter(monitor);
      return mw_wait(monitor);
    });
  }

  void notify(int times) {
    for (int i = 0; i < times; ++i) {
      mw_notify(&monitor);
    }
  }

  // Exits, and returns when the first thread to be woken holds the monitor.
  void let_one_in() {
    mw_exit(&monitor);
    await("a thread to enter", [this] { return entered_.load(); });
  }

  void expect(const Orders& orders) {
    if (mw_holds(&monitor)) {
      mw_exit(&monitor);
    }
    may_leave_ = true;
    threads_.clear();
    const std::string qmode = GetParam();
    EXPECT_EQ(order_, orders.at(qmode == "auto" ? 0 : std::stoi(qmode)));
  }

 private:
  void park(std::string_view names, Actor::Call acquire) {
    for (const char name : names) {
      EXPECT_TRUE(threads_.emplace_back().start_and_park([=, this] {
        EXPECT_EQ(acquire(&monitor), 0);
        order_ += name;
        entered_ = true;
        await("leave to exit", [this] { return may_leave_.load(); });
        return mw_exit(&monitor);
      }));
    }
  }

  ScopedOption qmode_{"qmode", GetParam()};
  ScopedOption one_node_{"numa", "off"};
  std::string order_;
  std::atomic<bool> entered_ = false;
  std::atomic<bool> may_leave_ = false;
  std::deque<Actor> threads_;
};

INSTANTIATE_TEST_SUITE_P(Qmode, WakeOrder, testing::Values("0", "1", "2", "3", "4", "auto"),
                         [](const auto& test) { return test.param; });

TEST_P(WakeOrder, FourBlock) {
  mw_enter(&monitor);
  block("BCDE");
  expect({"EDCB", "BCDE", "EDCB", "EDCB", "EDCB"});
}

TEST_P(WakeOrder, TwoMoreArriveWhileTheFirstWokenHolds) {
  mw_enter(&monitor);
  block("BCDE");
  let_one_in();
  block("FG");
  expect({"EDCBGF", "BCDEFG", "EGFDCB", "EDCBGF", "EGFDCB"});
}

TEST_P(WakeOrder, FourNotifies) {
  wait("1234");
  mw_enter(&monitor);
  notify(4);
  expect({"1432", "1234", "4321", "1432", "4321"});
}

TEST_P(WakeOrder, NotifyAll) {
  wait("1234");
  mw_enter(&monitor);
  mw_notify_all(&monitor);
  expect({"4321", "1234", "4321", "4321", "4321"});
}

TEST_P(WakeOrder, TwoNotifiesWhileTwoBlock) {
  wait("12");
  mw_enter(&monitor);
  block("BC");
  notify(2);
  expect({"12CB", "1BC2", "2CB1", "12CB", "2CB1"});
}

}  // namespace
}  // namespace mw::test

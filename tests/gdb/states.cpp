// Puts a monitor in each state, prints what gdb should say of each, and stops.
#include <markword/markword.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <markword/monitor.hpp>
#include <thread>

#include "lib/monitor/mark_word.hpp"
#include "tests/support/await.hpp"
#include "tests/support/states.hpp"

mw_monitor_t fresh, hashed, biased, biased_held, short_hash, converted, thin, unrecorded, inflated,
    vacant, marked, orphan;
struct Account {
  markword::Monitor monitor;
  int balance = 7;
} account;

int main() {
  using namespace mw::test;
  const int pid = getpid();
  std::printf("fresh <unlocked>\n");
  mw_set_age(&hashed, 15);
  std::printf("hashed <unlocked, hash %#x, age 15>\n", mw_hash(&hashed));

  bias_to_caller(biased);
  std::printf("biased <biased to thread 1 (LWP %d), free>\n", pid);

  // Only a race with an exit gives this word.
  short_hash = {mw::MarkWord(biased.mw_internal_word).with_short_hash(0x12345678).bits()};
  std::printf("short_hash <biased to thread 1 (LWP %d), free, hash %#x>\n", pid,
              mw_hash(&short_hash));

  enter_as(MW_BIASED, biased_held);
  mw_enter(&biased_held);
  std::printf("biased_held <biased to thread 1 (LWP %d), held, depth 2>\n", pid);

  enter_as(MW_BIASED, converted);
  std::thread([] { mw_try_enter(&converted); }).join();
  std::printf("converted <thin, held by thread 1 (LWP %d), depth 1>\n", pid);

  enter_as(MW_THIN, thin);
  mw_enter(&thin);
  mw_enter(&thin);
  std::printf("thin <thin, held by thread 1 (LWP %d), depth 3>\n", pid);

  enter_as(MW_INFLATED, inflated);
  std::printf("inflated <inflated, held by thread 1 (LWP %d)>\n", pid);

  mw_set_option("deflate", "off");
  enter_as(MW_INFLATED, vacant);
  mw_exit(&vacant);
  std::printf("vacant <inflated, free>\n");

  account.monitor.set_age(2);
  mw_forward(&marked, &fresh);
  std::printf("marked <marked, forwarded to %p>\n", static_cast<void*>(&fresh));
  std::printf("account {monitor = <unlocked, age 2>, balance = 7}\n");

  int gone = 0;
  std::thread([&] { gone = gettid(), enter_as(MW_THIN, orphan); }).join();
  await_reaped(gone);
  std::printf("orphan <thin, held by a thread that has gone (LWP %d), depth 1>\n", gone);

  static mw_monitor_t crowd[1000];
  for (mw_monitor_t& monitor : crowd) {
    mw_enter(&monitor);
  }
  mw_enter(&unrecorded);
  mw_enter(&unrecorded);
  std::printf("unrecorded <thin, held by thread 1 (LWP %d), depth 2>\n", pid);

  std::fflush(stdout);
  std::raise(SIGTRAP);
}

// Usage: linked_scenes NAME. Programs for markword dump that link the runtime, or tamper with it.
#include <dlfcn.h>

#include <random>

#include "lib/runtime/descriptor.hpp"
#include "tests/cli/stage.hpp"

using mw::test::serve;
using mw::test::start_until_asleep;

mw_monitor_t account, ledger, mailbox, diary;
mw_rwlock_t catalog, prices;
mw::test::Meeting meeting;

[[gnu::noinline]] void transfer(mw_monitor_t* from, mw_monitor_t* to) {
  MW_GUARD(from);
  meeting.meet();
  MW_GUARD(to);
}

void deadlock() {
  mw_set_option("qmode", "3");
  meeting.start("ann", [] { transfer(&account, &ledger); });
  meeting.start("bob", [] { transfer(&ledger, &account); });
  meeting.open();
  start_until_asleep("waiter", [] {
    MW_GUARD(&diary);
    MW_GUARD(&mailbox);
    mw_wait(&mailbox);
  });
  serve();
}

long savings, checking;

void pay(const long* from, const long* to) {
  MW_SYNCHRONIZED(first, from);
  meeting.meet();
  MW_SYNCHRONIZED(second, to);
}

// The main thread also has a stale lock record, for a word that is now marked.
void by_address() {
  mw_enter(&diary);
  diary = {};
  mw_forward(&diary, &mailbox);
  meeting.start("ann", [] { pay(&savings, &checking); });
  meeting.start("bob", [] { pay(&checking, &savings); });
  meeting.open();
  serve();
}

// Ann reads the catalog and wants the prices. Cy, who has those, is behind Bob, who waits for Ann.
void readers() {
  meeting.start("ann", [] {
    MW_READ_GUARD(&catalog);
    meeting.meet();
    MW_READ_GUARD(&prices);
  });
  start_until_asleep("bob", [] { mw_write_lock(&catalog); });
  start_until_asleep("cy", [] {
    MW_WRITE_GUARD(&prices);
    MW_READ_GUARD(&catalog);
  });
  meeting.open();
  serve();
}

void deserter() {
  meeting.start("rival", [] { transfer(&account, &ledger); });
  mw::test::jump_out_of("deserter", [] { mw_enter(&ledger), mw_enter(&account); });
  meeting.open();
  serve();
}

void heirs() {
  mw::test::start_heir(
      "waiting", [] { mw_enter(&account); }, [] { mw_enter(&account); });
  mw::test::start_heir(
      "innocent", [] { mw_enter(&ledger); }, pause);
  serve();
}

void many_holds() {
  static std::array<mw_monitor_t, 100> row;
  for (mw_monitor_t& monitor : row) {
    mw_enter(&monitor);
  }
  serve();
}

mw::Descriptor& descriptor() {
  return *static_cast<mw::Descriptor*>(dlsym(RTLD_DEFAULT, "mw_internal_private_descriptor"));
}

void other_version() {
  descriptor().header.version = {99, 1, 2};
  serve();
}

void other_layout() {
  descriptor().header.layout++;
  serve();
}

void left_to_glibc() {
  const_cast<mw::Startup*>(descriptor().startup)->obstacle = "it is \x1b odd";
  serve();
}

void undumpable() {
  prctl(PR_SET_DUMPABLE, 0);
  serve();
}

void wild_pointer() {
  descriptor().threads = nullptr;
  serve();
}

// Fills the thread records with noise, but keeps enough of them right that the noise is read.
void scribbled() {
  mw_self();
  std::mt19937 random(1);
  const mw::ThreadTable& threads = *descriptor().threads;
  const mw::Safepoint ours = threads[1].safepoint;
  for (mw::ThreadId id = 1; id <= threads.last_handle(); ++id) {
    mw::ThreadRecord& record = threads[id];
    std::generate_n(reinterpret_cast<uint8_t*>(&record), sizeof record, std::ref(random));
    record.id = id;
    if (id % 2 == 0) {
      record.safepoint = ours;
    }
  }
  serve();
}

int main(int /*argc*/, char** argv) {
  mw::test::play({{"by_address", by_address},
                  {"deadlock", deadlock},
                  {"deserter", deserter},
                  {"heirs", heirs},
                  {"left_to_glibc", left_to_glibc},
                  {"many_holds", many_holds},
                  {"other_layout", other_layout},
                  {"other_version", other_version},
                  {"private", undumpable},
                  {"readers", readers},
                  {"scribbled", scribbled},
                  {"wild_pointer", wild_pointer}},
                 argv[1]);
}

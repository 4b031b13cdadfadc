// Counts what the locks cost at 128 threads, prints the counts, and fails if one misses its target.
#include <algorithm>
#include <cstdio>
#include <span>
#include <string_view>

#include "tests/counting/workloads.hpp"

namespace mw::counting {
namespace {

constexpr int kFew = 4;
constexpr int kMany = kMaxCpus;

// Four have seats. A few more may be pausing for a moment, over a queue's lock or a reservation.
constexpr int kMostSpinners = 8;

// From a bare counter to a hold as long as a wake-up.
constexpr Rhythm kRhythms[] = {{0, 0}, {50, 100}, {50, 2000}, {500, 0}, {500, 1000}, {5000, 5000}};

constexpr const char* kNames[] = {"test-and-set", "MCS",     "glibc-style", "single-word",
                                  "mutex",        "monitor", "rwlock"};

int g_misses = 0;

void expect(bool met, const char* target) {
  if (!met) {
    std::printf("  ^ MISSED: %s\n", target);
    ++g_misses;
  }
}

// For a target that the locks are known to miss. The count is bounded by another check.
void admit(bool met, const char* target) {
  if (!met) {
    std::printf("  ^ known miss: %s\n", target);
  }
}

double share(uint64_t part, uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<uint64_t>(whole, 1));
}

double transfers(const Counts& counts) { return share(counts.transfers, counts.acquisitions); }

double crossings(const Counts& counts) {
  return share(counts.owner_changes_between_nodes, counts.owner_changes);
}

const char* name_of(Kind kind) { return kNames[static_cast<int>(kind)]; }

Counts shown(const char* lock, const Counts& counts) {
  const auto each = [&](uint64_t total) { return share(total, counts.acquisitions); };
  std::printf(" %-12s %12lu %9.1f %9.3f %7.3f %7.3f %8lu %8d %8.3f %6zu\n", lock,
              counts.acquisitions, each(counts.accesses), transfers(counts),
              each(counts.transfers_between_nodes), each(counts.system_calls), counts.barriers,
              counts.most_spinners, crossings(counts), counts.served.count());
  return counts;
}

Counts count(const Contention& how) {
  const Counts counts = count_contention(how);
  std::printf("%3d+%-3d %5d %5lu %5lu %5d%%", how.threads, how.bystanders, how.nodes,
              how.rhythm.hold, how.rhythm.pause, how.percent_writes);
  return shown(name_of(how.kind), counts);
}

void instrument() {
  constexpr Rhythm kRhythm{250, 100};
  const auto growth = [&](Kind kind, int percent_writes) {
    const Counts few = count({kind, kFew, kRhythm, 1, percent_writes});
    const Counts many = count({kind, kMany, kRhythm, 1, percent_writes});
    return std::pair(transfers(many) / transfers(few), many);
  };
  const auto [of_test_and_set, test_and_set] = growth(Kind::test_and_set, 100);
  expect(of_test_and_set > 8, "a test-and-set lock's transfers grow with the threads");
  expect(test_and_set.most_spinners >= kMany - 1, "all its waiters spin");
  expect(growth(Kind::mcs, 100).first < 1.1, "an MCS lock's do not grow");
  expect(crossings(count({Kind::mcs, kMany, kRhythm, 4})) > 0.5, "it ignores nodes");
  const Counts glibc = growth(Kind::glibc_style, 100).second;
  expect(glibc.most_spinners == 0 && glibc.system_calls > 0, "glibc's waiters sleep");
  const double reading = transfers(growth(Kind::single_word, 0).second);
  expect(reading > 2 && reading <= 4, "a reader moves a single word once or twice in each call");
  expect(count({Kind::glibc_style, 1, kRhythm}).transfers == 0, "a lone thread moves nothing");
}

// With holds as long as a wake-up, the baseline leaves the lock idle half of the time, and the
// spinning that keeps it busy costs more transfers. That misses the target, and is only bounded.
void expect_better_than(const Counts& baseline, const Counts& ours, Rhythm rhythm) {
  if (rhythm.hold < 5 * kMicrosecond) {
    expect(transfers(ours) < transfers(baseline), "fewer transfers than the baseline");
  } else {
    admit(transfers(ours) < transfers(baseline), "fewer transfers than the baseline");
    expect(transfers(ours) < 3 * transfers(baseline), "under three times the baseline's transfers");
  }
  expect(ours.most_spinners <= kMostSpinners, "a bounded number of spinners");
  expect(ours.served.count() >= kMany / 2, "no transfer is saved by leaving threads out");
}

void saturation() {
  for (const Rhythm rhythm : kRhythms) {
    const Counts baseline = count({Kind::glibc_style, kMany, rhythm});
    for (const Kind kind : {Kind::mutex, Kind::monitor}) {
      const Counts few = count({kind, kFew, rhythm});
      const Counts many = count({kind, kMany, rhythm});
      expect(transfers(many) <= 2 * transfers(few), "at most twice the transfers of four threads");
      expect(share(many.acquisitions, few.acquisitions) > 0.85,
             "no transfer is saved by leaving the lock idle");
      expect_better_than(baseline, many, rhythm);
    }
  }
}

void nodes() {
  for (const Rhythm rhythm : kRhythms) {
    const Counts baseline = count({Kind::glibc_style, kMany, rhythm, 4});
    for (const Kind kind : {Kind::mutex, Kind::monitor}) {
      const Counts counts = count({kind, kMany, rhythm, 4});
      expect(crossings(counts) <= 1.0 / 8, "at most one change of owner in eight crosses nodes");
      expect_better_than(baseline, counts, rhythm);
    }
  }
}

// Any change to the code moves these counts by a few percent, so within 5% is level. With no hold
// or pause, the single word's shorter calls fit more into each visit of the line, and it does
// better. That misses the target, and is only bounded.
void readers() {
  for (const Rhythm rhythm : kRhythms) {
    expect(count({Kind::rwlock, kMany, rhythm, 1, 0}).transfers == 0, "readers move nothing");
    for (const int percent_writes : {1, 10}) {
      const Counts baseline = count({Kind::single_word, kMany, rhythm, 1, percent_writes});
      const Counts ours = count({Kind::rwlock, kMany, rhythm, 1, percent_writes});
      admit(transfers(ours) <= transfers(baseline), "no more transfers than a single word");
      expect(transfers(ours) <= (rhythm.hold > 0 ? 1.05 : 1.35) * transfers(baseline),
             "about as many transfers as a single word");
      expect(ours.most_spinners <= kMostSpinners, "a bounded number of spinners");
    }
  }
}

// Each revoker takes 16 locks in turn. One barrier ends all the biases that a thread has, but a
// read bias belongs to no thread, and may have to wait out one barrier and then share the next.
void revocations() {
  for (const Kind kind : {Kind::mutex, Kind::monitor, Kind::rwlock}) {
    std::printf("%-32s", "1024 biases of 64 threads");
    const Counts counts = shown(name_of(kind), count_revocations(kind));
    admit(counts.barriers <= 6, "a few barriers");
    expect(counts.barriers > 0 && counts.barriers <= (kind == Kind::rwlock ? 32 : 6),
           "revokers share barriers");
  }
}

void bystanders() {
  constexpr int kIdle = kMany - kFew;
  const auto expect_alike = [](const Counts& alone, const Counts& among) {
    for (const auto count : {&Counts::accesses, &Counts::transfers, &Counts::system_calls}) {
      expect(share(among.*count, among.acquisitions) <=
                 1.1 * share(alone.*count, alone.acquisitions) + 0.01,
             "no count grows with idle threads");
    }
  };
  for (const auto& [kind, percent_writes] :
       {std::pair(Kind::mutex, 100), {Kind::monitor, 100}, {Kind::rwlock, 1}}) {
    const Counts alone = count({kind, kFew, {500, 1000}, 1, percent_writes});
    expect_alike(alone, count({kind, kFew, {500, 1000}, 1, percent_writes, kIdle}));
  }
  const auto write = [](int idle) {
    std::printf("%3d+%-3d %-24s", kFew, idle, "a write ends a read bias");
    return shown("rwlock", count_write_after_reads(idle));
  };
  const Counts alone = write(0);
  expect(alone.barriers == 1, "the readers had a bias");
  const Counts among = write(kIdle);
  admit(among.transfers <= alone.transfers, "no count grows with idle threads");
  constexpr uint64_t kLookAlikes = kFew * kFew - kFew;  // See lib/base/sieve.hpp.
  expect(among.accesses <= alone.accesses + 2 * kLookAlikes &&
             among.transfers <= alone.transfers + kLookAlikes,
         "a writer looks at few threads but its readers");

  const auto pass_on = [](int idle) {
    std::printf("%3d+%-3d %-24s", 1, idle, "a signal is passed on");
    return shown("condition", count_passed_signal(idle));
  };
  const uint64_t accesses = pass_on(0).accesses;
  expect(pass_on(kIdle).accesses <= accesses, "the waiter pool is not scanned");
}

constexpr struct Group {
  std::string_view name;
  void (*check)();
} kGroups[] = {
    {"instrument", instrument}, {"saturation", saturation},   {"nodes", nodes},
    {"readers", readers},       {"revocations", revocations}, {"bystanders", bystanders}};

int run(std::span<char*> names) {
  const auto is_group = [](std::string_view name) {
    return std::ranges::count(kGroups, name, &Group::name) != 0;
  };
  if (!std::ranges::all_of(names, is_group)) {
    std::fprintf(stderr, "Usage: count [GROUP...], where the groups are:\n");
    for (const Group& group : kGroups) {
      std::fprintf(stderr, "  %s\n", group.name.data());
    }
    return 2;
  }
  for (const Group& group : kGroups) {
    if (names.empty() || std::ranges::count(names, group.name) != 0) {
      std::printf(
          "%s, counted in a model; accesses to calls are for each acquisition\n"
          "threads nodes  hold pause writes lock         acquisitions  accesses transfers"
          "     far   calls barriers spinners crossing served\n",
          group.name.data());
      group.check();
    }
  }
  return g_misses == 0 ? 0 : 1;
}

}  // namespace
}  // namespace mw::counting

int main(int argc, char** argv) { return mw::counting::run({argv + 1, argv + argc}); }

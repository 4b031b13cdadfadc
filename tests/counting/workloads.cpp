// Not instrumented, so that nothing is counted but the locks and what touch() is told of.
#include "tests/counting/workloads.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <vector>

#include "futex/sandbox.hpp"
#include "lib/api/settings.hpp"
#include "lib/condition/condition.hpp"
#include "tests/counting/caches.hpp"

namespace mw::counting {
namespace {

class Guarded {
 public:
  explicit Guarded(Kind kind) : lock_(make_lock(kind)) {}

  void write(Nanos hold = 0) {
    lock_.lock();
    note_acquisition(/*exclusive=*/true);
    use_data(-1, hold);
    lock_.unlock();
    stop_spinning();
  }

  void read(Nanos hold = 0) {
    lock_.lock_shared();
    note_acquisition(/*exclusive=*/false);
    use_data(1, hold);
    lock_.unlock_shared();
    stop_spinning();
  }

  void earn_bias() {
    constexpr int kTwoStreaks = 512;
    for (int uses = 0; uses < kTwoStreaks; ++uses) {
      read();
    }
  }

 private:
  void use_data(int as, Nanos hold) {
    if (as < 0 ? users_ != 0 : users_ < 0) {
      fail("a lock did not exclude");
    }
    users_ += as;
    touch(data_, /*writes=*/as < 0);
    work(hold);
    if (hold > 0) {
      catch_up();
    }
    users_ -= as;
  }

  Lock& lock_;
  void* data_ = allocate(kCacheLine);
  int users_ = 0;  // The readers, or -1 for a writer.
};

Counts in_fresh_process(const std::function<Counts()>& count) {
  static auto* const result = static_cast<Counts*>(
      mmap(nullptr, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::fflush(stdout);
  const pid_t child = result != MAP_FAILED ? fork() : -1;
  if (child == 0) {
    lift_confinement();
    set_option(Option::revocation, static_cast<int32_t>(Revocation::fence));
    *result = count();
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
    fail("a count did not finish");
  }
  return *result;
}

// Threads get their records in the order of their CPUs.
void use_own_locks() {
  work(100 * kMicrosecond * own_cpu());
  Guarded(Kind::mutex).write();
  Guarded(Kind::rwlock).earn_bias();
}

void start_counting_together() {
  meet();
  g_counts = {};
  meet();
}

// Scatters the users of a lock among all threads, at no regular stride. Returns the caller's number
// among them, or -1 for a bystander.
int own_place(int users, int bystanders) {
  for (int place = 0; place < users; ++place) {
    if (own_cpu() == place + place * (place + 1) * bystanders / (users * users) * 9 / 10) {
      return place;
    }
  }
  return -1;
}

// A warm-up, and then the time that is counted. Each ends after so long, or so many acquisitions.
class Window {
 public:
  bool has_closed() {
    catch_up();
    began_ = began_ == 0 ? now() : began_;
    if (stage_ < std::size(kStages) && (now() - began_ >= kStages[stage_].time ||
                                        g_counts.acquisitions >= kStages[stage_].acquisitions)) {
      counts_ = g_counts;
      g_counts = {};
      g_counts.most_spinners = counts_.most_spinners;
      began_ = now();
      ++stage_;
    }
    return stage_ == std::size(kStages);
  }

  [[nodiscard]] Counts counts() const { return counts_; }

 private:
  static constexpr struct {
    Nanos time;
    uint64_t acquisitions;
  } kStages[] = {{5 * kMillisecond, 30'000}, {30 * kMillisecond, 200'000}};

  size_t stage_ = 0;
  Nanos began_ = 0;
  Counts counts_{};
};

void contend(const Contention& how, Guarded& guarded, Window& window, int seed) {
  std::minstd_rand random(seed + 1);
  const auto about = [&](Nanos mean) { return mean / 2 + random() % (mean + 1); };
  while (!window.has_closed()) {
    if (static_cast<int>(random() % 100) < how.percent_writes) {
      guarded.write(about(how.rhythm.hold));
    } else {
      guarded.read(about(how.rhythm.hold));
    }
    work(about(how.rhythm.pause));
  }
}

}  // namespace

Counts count_contention(const Contention& how) {
  return in_fresh_process([&] {
    Guarded guarded(how.kind);
    Guarded earlier(Kind::mutex);
    Window window;
    run_threads(how.threads + how.bystanders, how.nodes, [&] {
      const int place = own_place(how.threads, how.bystanders);
      use_own_locks();
      if (how.percent_writes == 0) {
        guarded.earn_bias();
      }
      meet();
      if (place >= 0) {
        earlier.write(kMicrosecond);  // The runtime has met contention before, on these CPUs.
      }
      start_counting_together();
      if (place >= 0) {
        contend(how, guarded, window, place);
      }
    });
    return window.counts();
  });
}

// A revoker meets a new owner at each lock, so only sharing with other revokers saves it a barrier.
Counts count_revocations(Kind kind) {
  constexpr int kOwners = kMaxCpus / 2;
  return in_fresh_process([&] {
    std::vector<Guarded> locks;
    while (locks.size() < kBiases) {
      locks.emplace_back(kind);
    }
    run_threads(kMaxCpus, 1, [&] {
      use_own_locks();
      work(kMillisecond * own_cpu());  // One at a time, which is quicker to play.
      for (int lock = own_cpu(); own_cpu() < kOwners && lock < kBiases; lock += kOwners) {
        locks[lock].earn_bias();
      }
      start_counting_together();
      for (int row = 0; own_cpu() >= kOwners && row < kBiases / kOwners; ++row) {
        locks[row * kOwners + (own_cpu() + row) % kOwners].write();
      }
    });
    return g_counts;
  });
}

Counts count_write_after_reads(int bystanders) {
  constexpr int kUsers = 4;
  return in_fresh_process([&] {
    Guarded guarded(Kind::rwlock);
    run_threads(kUsers + bystanders, 1, [&] {
      use_own_locks();
      const int place = own_place(kUsers, bystanders);
      if (place >= 0) {
        guarded.earn_bias();
      }
      start_counting_together();
      if (place == 0) {
        guarded.write();
      }
    });
    return g_counts;
  });
}

Counts count_passed_signal(int bystanders) {
  return in_fresh_process([&] {
    auto* condition = static_cast<Condition*>(allocate(sizeof(Condition)));
    auto* other = static_cast<Condition*>(allocate(sizeof(Condition)));
    const auto succeed = [](void* /*mutex*/) { return 0; };
    const auto signal_and_fail = [](void* signalled) {
      static_cast<Condition*>(signalled)->wake(/*all=*/false);
      return EPERM;
    };
    Counts counts{};
    run_threads(1 + bystanders, 1, [&] {
      use_own_locks();
      meet();
      if (own_cpu() > 0) {
        work(10 * kMicrosecond * own_cpu());
        other->wait({succeed, succeed, nullptr}, {});
        return;
      }
      condition->wait({signal_and_fail, succeed, condition}, {});
      work(10 * kMillisecond);  // The others are asleep by then.
      catch_up();
      g_counts = {};
      condition->wait({signal_and_fail, succeed, condition}, {});
      note_acquisition(/*exclusive=*/false);
      counts = g_counts;
      other->wake(/*all=*/true);
    });
    return counts;
  });
}

}  // namespace mw::counting

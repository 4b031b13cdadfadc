// Event loops among threads that block.
#define MW_INTERNAL_WITHOUT_LIBURING
#include <markword/uring.h>

#include "tests/explorer/await.hpp"
#include "tests/explorer/ring.hpp"

namespace mw::test {
namespace {

// With its requests for one monitor, which are numbered from 0.
class EventLoop {
 public:
  explicit EventLoop(Object& object) : object_(object) {
    mw_internal_uring_calls calls{};
    calls.get_sqe = [](io_uring* ring, unsigned /*room*/) {
      return reinterpret_cast<sim::Ring*>(ring)->get_sqe();
    };
    calls.finds_drain = [](const io_uring* /*ring*/, unsigned* /*searched_to*/) { return false; };
    CHECK(mw_internal_uring_create_v2(&loop_, reinterpret_cast<io_uring*>(&ring_),
                                      one_in(2) ? MW_URING_EVENTFD : 0, &calls) == 0);
  }
  ~EventLoop() { CHECK(mw_uring_destroy(loop_) == 0); }
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  // True if it has the monitor at once.
  bool enter(uint64_t request, bool timed) {
    const Soon soon;
    const int outcome =
        timed ? mw_uring_enter_until(loop_, &object_.monitor, soon.clock, &soon.time, request)
              : mw_uring_enter(loop_, &object_.monitor, request);
    CHECK(outcome == 0 || outcome == EINPROGRESS);
    pending_ += outcome == 0 ? 0 : 1;
    return outcome == 0;
  }

  void wait(uint64_t request, bool timed) {
    const Soon soon;
    CHECK((timed ? mw_uring_wait_until(loop_, &object_.monitor, soon.clock, &soon.time, request)
                 : mw_uring_wait(loop_, &object_.monitor, request)) == EINPROGRESS);
    ++pending_;
  }

  // If it is still pending.
  void end_early(uint64_t request) {
    if (one_in(2)) {
      mw_uring_cancel(loop_, request);
    } else if (mw_uring_withdraw(loop_, request) == 0) {
      --pending_;
    }
  }

  using OnCompletion = std::function<void(mw_uring_completion_t)>;

  // Once round the loop. It does not wait if the program has I/O of its own to see to.
  void turn(bool waits, const OnCompletion& on_completion) {
    int error = 0;
    for (mw_uring_completion_t done; (error = mw_uring_next(loop_, &done)) == 0;) {
      CHECK(--pending_ >= 0);
      on_completion(done);
    }
    CHECK(error == EAGAIN);
    maybe_dawdle();
    for (const auto [user_data, result] : ring_.submit(waits && pending_ > 0)) {
      io_uring_cqe cqe{};
      cqe.user_data = user_data;
      cqe.res = result;
      CHECK(mw_uring_claim(loop_, &cqe));
    }
  }

  void run(const OnCompletion& on_completion) {
    while (pending_ > 0) {
      turn(/*waits=*/true, on_completion);
    }
  }

 private:
  Object& object_;
  sim::Ring ring_;
  mw_uring_t* loop_ = nullptr;
  int pending_ = 0;
};

// Up to three tasks. Some are cancelled or withdrawn, and the loop may go while they are pending.
void visit_from_a_loop(Object& object) {
  EventLoop loop(object);
  const auto use = [&](mw_uring_completion_t done) {
    CHECK(mw_holds(&object.monitor) == (done.result == 0));
    if (done.result == 0) {
      object.data.write();
      object.exit();
    }
  };
  const int tasks = between(1, 3);
  for (int task = 0; task < tasks; ++task) {
    if (loop.enter(task, one_in(3))) {
      CHECK(one_in(2) || !loop.enter(task + tasks, one_in(3)));  // It does not re-enter.
      use({});
    }
    if (one_in(2)) {
      loop.turn(one_in(2), use);
    }
    if (one_in(4)) {
      loop.end_early(between(0, task));
    }
  }
  if (!one_in(8)) {
    loop.run(use);
  }
}

SCENARIO(ring_contention) {
  const Scoped<Object> object;
  object->warm_up();
  Crew crew;
  crew.add(between(0, 1), [&] { visit_from_a_loop(*object); });
  crew.add(between(1, 2), [&] {
    for (int visits = between(1, 4); visits > 0; --visits) {
      object->visit();
    }
  });
  visit_from_a_loop(*object);
  crew.join();
  object->retire();
}

// The exit that posted the last user's request is still on its way to the loop.
SCENARIO(ring_monitor_freed_by_last_user) {
  struct Counted : Object {
    int users = between(2, 4);
  };
  auto& object = create<Counted>();
  const int users = object.users;
  const auto leave = [&](mw_uring_completion_t /*done*/) {
    object.data.write();
    const bool last = --object.users == 0;
    object.exit();
    if (last) {
      object.retire();
      dispose(object);
    }
  };
  const auto use = [&] {
    EventLoop loop(object);
    if (one_in(3) ? (object.enter(), true) : loop.enter(0, /*timed=*/false)) {
      leave({});
    }
    loop.run(leave);
  };
  Crew crew;
  crew.add(users - 1, use);
  use();
}

// There is one notify for each patient waiter, be it a thread or a request. The other requests pass
// on any that they get, so a patient one is left only if a notify has been swallowed.
SCENARIO(ring_wait_wakes_an_awaiter) {
  struct Question : Object {
    bool asked = false;
  };
  const Scoped<Question> object;
  Crew crew;
  crew.add([&] {
    object->enter();
    await_patiently(*object, [&] { return object->asked; });
    CHECK(mw_notify(&object->monitor) == 0);
    object->exit();
  });
  EventLoop loop(*object);
  const auto ask = [&](mw_uring_completion_t /*done*/) {
    std::exchange(object->asked, true) ? object->exit() : loop.wait(1, /*timed=*/false);
  };
  if (loop.enter(0, /*timed=*/false)) {
    ask({});
  }
  loop.run(ask);
  crew.join();
  object->retire();
}

SCENARIO(ring_loses_no_notify) {
  const Scoped<Object> object;
  Progress waiting;
  const int threads = between(0, 1);
  const int patient = between(0, 1);
  const int requests = patient + between(1, 2);
  const auto notify_and_exit = [&](bool notifies) {
    object->data.write();
    CHECK(!notifies || mw_notify(&object->monitor) == 0);
    object->exit();
  };
  Crew crew;
  crew.add(threads, [&] {
    object->enter();
    waiting.advance();
    CHECK(mw_wait(&object->monitor) == 0);
    notify_and_exit(false);
  });
  crew.add([&] {
    EventLoop loop(*object);
    const auto finish = [&](mw_uring_completion_t done) {
      notify_and_exit(done.result == 0 && static_cast<int>(done.user_data) >= patient);
    };
    const bool timed = one_in(2);
    for (int request = requests - 1; request >= 0; --request) {
      object->enter();
      waiting.advance();
      loop.wait(request, timed && request >= patient);
    }
    for (int request = patient; request < requests && !timed; ++request) {
      loop.turn(/*waits=*/false, finish);
      world::dawdle();
      loop.end_early(request);
    }
    loop.run(finish);
  });
  waiting.await(threads + requests);
  for (int notifies = threads + patient; notifies > 0; --notifies) {
    maybe_dawdle();
    object->enter();
    notify_and_exit(true);
  }
  crew.join();
  object->retire();
}

}  // namespace
}  // namespace mw::test

#include "lib/uring/loop.hpp"

#include <cerrno>
#include <utility>

#include "futex/fork.hpp"
#include "lib/monitor/observed.hpp"
#include "lib/monitor/wait_set.hpp"

namespace mw {
namespace {

// After this many looks at requests the loop gets to reap its other I/O.
constexpr uint32_t kStepsPerRound = 64;

constexpr size_t kMonotonic = 0;
static_assert(RingParker::kClocks[kMonotonic] == CLOCK_MONOTONIC);

constinit Pool<Loop, Handle{1} << 16> g_loops;

constexpr LoopCalls kLoopCalls{
    .post = [](Handle handle) -> void* {
      Request& request = *g_requests.items()[handle].request;
      return request.loop.post(request) ? &request.loop : nullptr;
    },
    .wake = [](void* loop) { static_cast<Loop*>(loop)->wake(); },
};

}  // namespace

// A loop in the pool has empty indexes, so there is little to set.
int Loop::create(Loop*& loop, Ring ring, bool use_eventfd) {
  Loop* made = g_loops.take(current_node());
  if (made == nullptr) {
    return ENOMEM;
  }
  if (const int error = made->parker_.open(ring, use_eventfd); error != 0) {
    g_loops.give_back(*made);
    return error;
  }
  shared(g_loop_calls).store(&kLoopCalls);
  made->fork_generation_ = fork_generation();
  made->references_ = 1;
  made->steps_ = 0;
  loop = made;
  return 0;
}

int Loop::destroy() {
  while (const RequestIndex::Entry* entry = pending_.first()) {
    withdraw(*entry->request);
  }
  parker_.close_relay();
  drop_reference();
  return 0;
}

void Loop::drop_reference() {
  if (shared(references_).fetch_sub(1) == 1) {
    parker_.close();
    g_loops.give_back(*this);
  }
}

bool Loop::is_callers() const {
  return fork_generation_ == fork_generation() && (pending_.empty() || thread_ == t_self);
}

Request* Loop::add(Lock lock, Deadline deadline, uint64_t user_data) {
  RequestSlot* slot = g_requests.take(current_node());
  if (slot == nullptr) {
    return nullptr;
  }
  thread_ = &current_thread();
  Request& request = slot->request.emplace(slot->handle, *this, *thread_, lock);
  pending_.insert(request.by_user_data, user_data);
  if (deadline.time != nullptr) {
    request.clock = deadline.clock == CLOCK_MONOTONIC ? kMonotonic : kMonotonic + 1;
    timers_[request.clock].insert(request.deadline, to_nanos(*deadline.time));
  }
  return &request;
}

// The request has no waiter and is in no line, so nobody can post it again.
void Loop::remove(Request& request) {
  pending_.erase(request.by_user_data);
  timers_[request.clock].erase(request.deadline);
  timers_[kMonotonic].erase(request.retry);
  collect_arrivals();
  inbox_.erase(request.in_inbox);
  g_requests.give_back(g_requests.items()[request.handle]);
}

// One that has arrived already will be looked at after this.
bool Loop::post(Request& request) {
  if (cas(request.has_arrived, false, true)) {
    do {
      request.next_arrival = shared(arrivals_).load();
    } while (!cas(arrivals_, request.next_arrival, &request));
  }
  if (!parker_.give_permit()) {
    return false;
  }
  shared(references_).fetch_add(1);
  return true;
}

void Loop::wake() {
  parker_.wake();
  drop_reference();
}

// No permit is needed: the thread calls next() before it sleeps.
void Loop::post_to_self(Request& request) {
  collect_arrivals();
  inbox_.insert(request.in_inbox, 0);
}

void Loop::collect_arrivals() {
  Request* oldest = nullptr;
  for (Request* request = shared(arrivals_).load() != nullptr ? shared(arrivals_).exchange(nullptr)
                                                              : nullptr;
       request != nullptr;) {
    request = std::exchange(request->next_arrival, std::exchange(oldest, request));
  }
  while (Request* request = oldest) {
    oldest = request->next_arrival;
    inbox_.insert(request->in_inbox, 0);
    shared(request->has_arrived).store(false);
  }
}

Request* Loop::take_posted() {
  collect_arrivals();
  RequestIndex::Entry* entry = inbox_.first();
  if (entry == nullptr) {
    return nullptr;
  }
  inbox_.erase(*entry);
  return entry->request;
}

int Loop::enter(Lock lock, Deadline deadline, uint64_t user_data) {
  Request* request = add(lock, deadline, user_data);
  if (request == nullptr) {
    return ENOMEM;
  }
  if (!advance(*request)) {
    return EINPROGRESS;
  }
  const int result = request->result;
  remove(*request);
  return result;
}

int Loop::wait(Lock lock, Deadline deadline, uint64_t user_data) {
  Request* request = add(lock, deadline, user_data);
  if (request == nullptr) {
    return ENOMEM;
  }
  if (!request->begin_wait()) {
    remove(*request);
    return ENOMEM;
  }
  return EINPROGRESS;
}

// False if its result is decided already. A wait that is in a line has left the WaitSet.
bool Loop::end_early(Request& request, int result) {
  if (request.result != 0 ||
      (request.is_wait && (request.in_line.is_listed() || !request.end_wait()))) {
    return false;
  }
  request.result = result;
  post_to_self(request);
  return true;
}

int Loop::cancel(uint64_t user_data) {
  Request* request = pending_.first_with(user_data);
  return request == nullptr ? ENOENT : end_early(*request, ECANCELED) ? 0 : EALREADY;
}

int Loop::withdraw(uint64_t user_data) {
  Request* request = pending_.first_with(user_data);
  if (request == nullptr) {
    return ENOENT;
  }
  withdraw(*request);
  return 0;
}

// A wait that is left with result 0 was notified, and nobody will act on that, so the next waiter
// is notified in its stead. give_up() sees to the exit that wakes it.
void Loop::withdraw(Request& request) {
  end_early(request, ECANCELED);
  if (request.is_wait && request.result == 0) {
    notify(request.lock, /*all=*/false);
  }
  give_up(request);
  remove(request);
}

void Loop::expire(size_t clock) {
  const Nanos now = read_clock(RingParker::kClocks[clock]);
  RequestIndex::Entry* timer = nullptr;
  while ((timer = timers_[clock].first()) != nullptr && timer->key <= now) {
    timers_[clock].erase(*timer);
    if (timer == &timer->request->retry) {
      post_to_self(*timer->request);
    } else {
      end_early(*timer->request, ETIMEDOUT);
    }
  }
}

bool Loop::leads(const Request& request) const {
  return lines_.first_with(request.lock.name()) == &request;
}

// Takes a request as far as it can go. True if it is complete.
bool Loop::advance(Request& request) {
  lines_.insert(request.in_line, request.lock.name());
  const bool leader = leads(request);
  const bool is_marked = request.lock.load().is_marked();
  request.result = is_marked ? ESTALE : request.result;
  const bool gives_up = is_marked || (!request.is_wait && request.result != 0);
  // An entry whose time is up has one last try, since the lock may have been free for long.
  const bool tries = leader && !(gives_up && request.result == ECANCELED);
  if (tries && (request.try_enter() || (!gives_up && enter_or_queue(request)))) {
    take_ownership(request);
    return true;
  }
  if (gives_up) {
    give_up(request);
  } else if (!leader && request.entrant->waiter() != nullptr) {
    request.leave_queue();
  }
  return gives_up;
}

bool Loop::enter_or_queue(Request& request) {
  const Entrant::Step step = request.enter_or_queue();
  if (step == Entrant::Step::stalled) {
    retry_soon(request);
  }
  return step == Entrant::Step::entered;
}

void Loop::retry_soon(Request& request) {
  timers_[kMonotonic].insert(request.retry,
                             read_clock(CLOCK_MONOTONIC) + policy::request_retry_delay());
}

void Loop::take_ownership(Request& request) {
  if (request.is_wait) {
    request.finish_wait();
  } else {
    request.result = observe_entry(request.lock, /*may_give_up=*/true, [] { return 0; });
  }
  lines_.erase(request.in_line);
  if (Request* heir = lines_.first_with(request.lock.name())) {
    enter_or_queue(*heir);  // It queues, for an Entrant does not re-enter.
  }
}

void Loop::give_up(Request& request) {
  const bool led = leads(request);
  lines_.erase(request.in_line);
  if (Request* heir = led ? lines_.first_with(request.lock.name()) : nullptr) {
    request.pass_place_to(*heir);
    post_to_self(*heir);  // The waiter may have been posted in the old leader's name.
  }
  request.leave_queue();
}

int Loop::next(mw_uring_completion_t& completion) {
  for (size_t clock = 0; clock < timers_.size(); ++clock) {
    if (!timers_[clock].empty()) {
      expire(clock);
    }
  }
  for (Request* request = nullptr;
       steps_ < kStepsPerRound && (request = take_posted()) != nullptr;) {
    ++steps_;
    if (advance(*request)) {
      completion = {request->by_user_data.key, request->result};
      remove(*request);
      return 0;
    }
  }
  steps_ = 0;
  parker_.look_for_drain();
  if (pending_.empty()) {
    parker_.end_waits();
    return EAGAIN;
  }
  const int error = prepare_to_sleep();
  return error != 0 ? error : EAGAIN;
}

// With requests left in the inbox the loop gives itself a permit, and so is back at once.
int Loop::prepare_to_sleep() {
  parker_.take_permit();
  collect_arrivals();
  if (!inbox_.empty() && parker_.give_permit()) {
    parker_.wake();
  }
  RingParker::Deadlines deadlines;
  for (size_t clock = 0; clock < timers_.size(); ++clock) {
    const RequestIndex::Entry* timer = timers_[clock].first();
    deadlines[clock] = timer != nullptr ? timer->key : RingParker::kNever;
  }
  return parker_.park(deadlines);
}

}  // namespace mw

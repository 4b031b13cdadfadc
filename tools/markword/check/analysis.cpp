#include "tools/markword/check/analysis.hpp"

#include "lib/observe/profile/arena.hpp"

namespace mw::checker {
namespace {

constexpr size_t kBytesWorthTidying = 4 << 20;

}  // namespace

void Analysis::hear(const Event& event, Clock::time_point now) {
  ++time_;
  Thread& thread = model_.thread(event.thread);
  if (event.kind == EventKind::thread_started) {
    model_.start(thread, event.name);
  } else if (thread.process == nullptr) {
    return;  // The program has written over the ring.
  } else if (event.kind <= EventKind::thread_ended) {
    hear_of_thread(event, thread, now);
  } else {
    hear_of_lock(event, thread, now);
  }
  if (!past_limit_ && bytes() > std::min(2 * tidy_bytes_ + kBytesWorthTidying, most_bytes_)) {
    tidy();
  }
}

void Analysis::hear_of_thread(const Event& event, Thread& thread, Clock::time_point now) {
  switch (event.kind) {
    case EventKind::thread_renamed:
      thread.name = event.name.text;
      break;
    case EventKind::creating: {
      Thread& child = model_.thread(event.on.other);
      child.creator = &thread;
      child.created = thread.passed_on = time_;
      break;
    }
    case EventKind::created:
      // One that has started may have ended too, and have left its handle to another.
      if (Thread& child = model_.thread(event.on.depth); child.process == nullptr) {
        thread.process->handles[event.on.other] = &child;
      }
      break;
    case EventKind::joining:
      keep_holds(thread, event.on.depth);
      thread.joining = thread.process->handles[event.on.other];
      stops_.begin(thread, {Action::joins, {nullptr, event.on.stack}, 0, event.flags.timed, now});
      break;
    case EventKind::joined:
      if (Thread* joined = thread.joining) {
        thread.joins.push_back({time_, joined});
        joined->passed_on = time_;
        joined->is_joined = true;
      }
      break;
    default:
      keep_holds(thread, event.on.depth);
      note_exit(thread);
  }
}

void Analysis::hear_of_lock(const Event& event, Thread& thread, Clock::time_point now) {
  const LockEvent& on = event.on;
  switch (event.kind) {
    case EventKind::first_used:
      ++locks_heard_;
      return model_.note_first_use(thread, on, time_);
    case EventKind::gone:
      return model_.forget(thread, on.lock, time_);
    case EventKind::holding:
      keep_holds(thread, on.depth);
      return thread.holds.push_back(
          {model_.lock_held(thread, on, time_), on.stack, event.flags.shared});
    case EventKind::wanting:
      keep_holds(thread, on.depth);
      return add_order(thread, use_in(event, thread), /*is_after_wait=*/false);
    case EventKind::blocked:
      keep_holds(thread, on.depth);
      return stops_.begin(thread, {Action::locks, use_in(event, thread), 0, false, now});
    case EventKind::resumed:
      return resume(thread, event.flags.woken);
    case EventKind::waiting:
      keep_holds(thread, on.depth);
      return begin_wait(event, thread, now);
    case EventKind::signalling:
      keep_holds(thread, on.depth);
      return past_limit_ ? void() : conditions_.note_signal(thread, on.other, on.stack, time_);
    case EventKind::condition_gone:
      return conditions_.forget(*thread.process, on.other);
    default:
      return note_misuse(event, thread);
  }
}

void Analysis::keep_holds(Thread& thread, size_t depth) {
  if (depth < thread.holds.size()) {
    thread.holds.resize(depth);
    orders_.invalidate(thread, depth);
  }
}

Use Analysis::use_in(const Event& event, const Thread& thread) {
  return {model_.lock_in_use(thread, event.on, time_), event.on.stack, event.flags.shared};
}

void Analysis::add_order(const Thread& thread, const Use& wanted, bool is_after_wait) {
  if (!past_limit_) {
    ++orders_heard_;
    orders_.add(thread, wanted, time_, is_after_wait);
  } else if (past_limit_->orders++ == 0) {
    past_limit_->first = wanted.stack;
  }
}

void Analysis::begin_wait(const Event& event, const Thread& thread, Clock::time_point now) {
  Stop wait{Action::waits, use_in(event, thread), event.on.other, event.flags.timed, now};
  if (event.flags.keeps_lock) {
    wait.call.lock = nullptr;
  } else if (event.flags.is_new) {
    add_order(thread, wait.call, /*is_after_wait=*/true);
  }
  if (wait.condition != 0 && !past_limit_) {
    conditions_.note_wait(thread, wait, time_);
  }
  stops_.begin(thread, std::move(wait));
}

void Analysis::resume(const Thread& thread, bool woken) {
  if (const Stop* stop = stops_.of(thread);
      stop != nullptr && stop->condition != 0 && !past_limit_) {
    conditions_.note_end_of_wait(thread, *stop, woken, stops_);
  }
  stops_.end(thread);
}

// To die with a robust mutex is what that is for.
void Analysis::note_exit(Thread& thread) {
  stops_.end(thread);
  --thread.process->running_threads;
  thread.process->has_lost_main_thread |= thread.tid == thread.process->pid;
  orders_.invalidate(thread, 0);
  std::erase_if(thread.holds, [](const Use& hold) {
    return hold.lock->has(kRobust) || hold.lock->gone != kNever;
  });
  thread.holds.shrink_to_fit();
  for (const Use& hold : thread.holds) {
    findings_.push_back({Kind::exit_holding, {{&thread, hold, Action::exits}}});
  }
  if (!thread.holds.empty()) {
    stops_.note_exit(thread);
  }
}

void Analysis::note_misuse(const Event& event, const Thread& thread) {
  const bool is_release = event.kind == EventKind::stray_release;
  const Use call{use_in(event, thread).lock, event.on.stack};
  const Use hold{call.lock, /*stack=*/event.on.depth, event.flags.shared};
  const Thread* holder = event.on.other != 0 ? &model_.thread(event.on.other) : nullptr;
  if (is_release && holder != nullptr && event.flags.succeeds) {
    call.lock->is_handed_over = true;
    call.lock->gone = std::min(call.lock->gone, time_);
  }
  if (!misuses_.insert(profile::key_of(call.stack, std::bit_cast<uint64_t>(call.lock->place)))
           .second) {
    return;
  }
  Finding finding{is_release ? Kind::foreign_unlock : Kind::destroy_held,
                  {{&thread, holder == &thread ? hold : Use{},
                    is_release ? Action::unlocks : Action::destroys, call}}};
  if (holder != nullptr && holder != &thread && holder->process != nullptr) {
    finding.parts.push_back({holder, hold});
  }
  findings_.push_back(std::move(finding));
}

// A cycle has to be found before any of its locks is dropped.
void Analysis::tidy() {
  review();
  for (const Process* process : model_.forget_ended_processes(live_pids_(), time_)) {
    conditions_.forget(*process);
  }
  orders_.compact();
  tidy_bytes_ = bytes();
  orders_kept_ = orders_.orders().size();
  if (tidy_bytes_ > most_bytes_ / 8 * 7) {
    past_limit_.emplace();
    model_.stop_growing();
  }
}

void Analysis::finish() {
  review();
  for (const auto& [thread, stop] : stops_.all()) {
    if (stop.condition != 0) {
      conditions_.note_end_of_wait(*thread, stop, /*woken=*/false, stops_);
    }
  }
  conditions_.forget_all();
}

}  // namespace mw::checker

#include "tools/markword/check/conditions.hpp"

#include <algorithm>
#include <span>

namespace mw::checker {
namespace {

// Of a condition's threads, and of the locks that each has held. The oldest make room.
constexpr size_t kMostRemembered = 256;

// A thread's innermost holds.
std::span<const Use> recent_holds(const Thread& thread) {
  return std::span(thread.holds).last(std::min(thread.holds.size(), kMostRemembered));
}

template <class Item>
Item& remember(std::vector<Item>& items, Item item) {
  if (items.size() == kMostRemembered) {
    items.erase(items.begin());
  }
  return items.emplace_back(std::move(item));
}

template <class Holding>
Holding* holding_of(std::vector<Holding>& holdings, const Use& hold) {
  const auto known = std::ranges::find_if(holdings, [&](const Holding& holding) {
    return holding.hold.lock == hold.lock && holding.hold.shared == hold.shared;
  });
  return known != holdings.end() ? &*known : nullptr;
}

}  // namespace

Conditions::Party& Conditions::party_of(const Thread& thread, uint64_t condition) {
  Parties& parties = conditions_[{thread.process->serial, condition}];
  const auto known = std::ranges::find(parties, &thread, &Party::thread);
  return known != parties.end() ? *known : remember(parties, {&thread});
}

void Conditions::note_wait(const Thread& thread, const Stop& wait, Time now) {
  Party& party = party_of(thread, wait.condition);
  party.has_waited = true;
  for (const Use& hold : recent_holds(thread)) {
    if (Holding* known = holding_of(party.in_waits, hold)) {
      known->at = now;
    } else if (!wait.has_given_up(hold) && hold.lock->gone == kNever) {
      remember(party.in_waits, {hold, wait.call.stack, now});
    }
  }
}

void Conditions::note_end_of_wait(const Thread& thread, const Stop& wait, bool woken,
                                  const Stops& stops) {
  for (const Use& hold : recent_holds(thread)) {
    if (Holding* holding = holding_of(party_of(thread, wait.condition).in_waits, hold)) {
      holding->was_woken |= woken;
      if (!woken && holding->held_up.empty()) {
        holding->held_up = stops.held_up_by(hold);
      }
    }
  }
}

void Conditions::note_signal(const Thread& thread, uint64_t condition, Ref stack, Time now) {
  Party& party = party_of(thread, condition);
  for (const Use& hold : recent_holds(thread)) {
    if (Holding* known = holding_of(party.in_signals, hold)) {
      known->at = now;
    } else {
      remember(party.in_signals, {hold, stack, now, /*is_always_held=*/!party.has_signalled});
    }
  }
  for (Holding& holding : party.in_signals) {
    holding.is_always_held &= holding.at == now;
  }
  party.has_signalled = true;
  party.signal_stack = stack;
}

void Conditions::judge(const Parties& parties) {
  const auto need_of = [](const Party& signaller, const Party& waiter,
                          const Holding& wait) -> std::optional<Part> {
    for (const Holding& signal : signaller.in_signals) {
      if (signal.hold.excludes(wait.hold) &&
          may_coincide({signaller.thread, signal.at}, {waiter.thread, wait.at}) &&
          (!wait.was_woken || (signal.is_always_held && !signaller.has_waited))) {
        return Part{signaller.thread, signal.hold, Action::signals, {nullptr, signal.stack}};
      }
    }
    const auto held_up = std::ranges::find(wait.held_up, signaller.thread, &Part::thread);
    if (held_up != wait.held_up.end() && signaller.has_signalled && !wait.was_woken) {
      return Part{
          signaller.thread, held_up->call, Action::signals, {nullptr, signaller.signal_stack}};
    }
    return std::nullopt;
  };
  for (const Party& waiter : parties) {
    for (const Holding& wait : waiter.in_waits) {
      for (const Party& signaller : parties) {
        if (const std::optional<Part> need = need_of(signaller, waiter, wait);
            need && !wait.hold.lock->is_handed_over) {
          findings_.push_back(
              {Kind::wait_holding,
               {{waiter.thread, wait.hold, Action::waits, {nullptr, wait.stack}}, *need}});
          break;
        }
      }
    }
  }
}

void Conditions::forget(Table::iterator first, Table::iterator last) {
  std::for_each(first, last, [&](const auto& entry) { judge(entry.second); });
  conditions_.erase(first, last);
}

void Conditions::forget(const Process& process, uint64_t condition) {
  const auto [first, last] = conditions_.equal_range({process.serial, condition});
  forget(first, last);
}

void Conditions::forget(const Process& process) {
  forget(conditions_.lower_bound({process.serial, 0}),
         conditions_.lower_bound({process.serial + 1, 0}));
}

void Conditions::forget_all() { forget(conditions_.begin(), conditions_.end()); }

// For two parties with a lock each.
size_t Conditions::bytes() const {
  return conditions_.size() * (sizeof(Table::value_type) + 2 * (sizeof(Party) + sizeof(Holding)));
}

}  // namespace mw::checker

#include "tools/markword/check/orders.hpp"

#include <algorithm>
#include <tuple>

#include "lib/observe/profile/arena.hpp"

namespace mw::checker {
namespace {

// How many threads are remembered for one order. A cycle needs another for each of its orders.
constexpr size_t kMostTakers = 16;

bool is_gone(const Use& use) { return use.lock->gone != kNever; }

}  // namespace

ContextId Orders::extend(ContextId outer, const Use& hold) {
  if (is_gone(hold)) {
    return outer;
  }
  contexts_.push_back({hold, outer});
  return contexts_.size() - 1;
}

void Orders::add(const Thread& thread, const Use& wanted, Time now, bool is_after_wait) {
  const std::vector<Use>& holds = thread.holds;
  size_t kept = holds.size();
  if (is_after_wait) {
    kept = std::ranges::find(holds, wanted.lock, &Use::lock) - holds.begin();
  }
  std::vector<ContextId>& path = paths_[&thread];
  while (path.size() < kept) {
    path.push_back(extend(path.empty() ? kNothingHeld : path.back(), holds[path.size()]));
  }
  ContextId context = kept > 0 ? path[kept - 1] : kNothingHeld;
  for (size_t depth = kept + 1; depth < holds.size(); ++depth) {
    context = extend(context, holds[depth]);
  }
  orders_.push_back({wanted, {&thread, now}, context, is_after_wait});
}

void Orders::invalidate(const Thread& thread, size_t depth) {
  if (const auto path = paths_.find(&thread); path != paths_.end() && path->second.size() > depth) {
    path->second.resize(depth);
  }
}

void Orders::compact() {
  paths_.clear();
  std::erase_if(orders_, [](const Order& order) { return is_gone(order.wanted); });
  merge_contexts();
  drop_repeats();
}

void Orders::merge_contexts() {
  struct Fate {
    bool is_used = false;
    bool had_gate = false;
    ContextId becomes = kNothingHeld;
  };
  std::vector<Fate> fates(contexts_.size());
  for (const Order& order : orders_) {
    fates[order.context].is_used = true;
  }
  for (ContextId id = contexts_.size(); --id != kNothingHeld;) {
    fates[contexts_[id].outer].is_used |= fates[id].is_used;
  }
  std::unordered_map<profile::Key, ContextId> known;
  ContextId count = 1;
  for (ContextId id = 1; id < contexts_.size(); ++id) {
    Use hold = std::move(contexts_[id].hold);
    const Fate outer = fates[contexts_[id].outer];
    fates[id].had_gate = outer.had_gate || is_gone(hold);
    fates[id].becomes = outer.becomes;
    if (fates[id].is_used && !is_gone(hold)) {
      const auto key = profile::key_of(outer.becomes, hold.lock->key, hold.stack, hold.shared);
      const auto [entry, is_new] = known.try_emplace(key, count);
      if (is_new) {
        contexts_[count++] = {std::move(hold), outer.becomes};
      }
      fates[id].becomes = entry->second;
    }
  }
  contexts_.resize(count);
  for (Order& order : orders_) {
    order.had_gate |= fates[order.context].had_gate;
    order.context = fates[order.context].becomes;
  }
}

// Of a thread's repeats the latest is kept: any order that is yet to come, and could coincide with
// an earlier one, can coincide with that. A thread that has been joined can coincide with fewest.
void Orders::drop_repeats() {
  const auto shape = [](const Order& order) {
    return std::tuple(order.context, order.wanted.lock.get(), order.wanted.shared, order.had_gate);
  };
  std::ranges::sort(orders_, {}, [&](const Order& order) {
    return std::tuple(shape(order), order.moment.thread->is_joined, ~order.moment.at);
  });
  std::vector<Order> kept;
  size_t first = 0;
  for (Order& order : orders_) {
    if (order.context == kNothingHeld && !order.wanted.lock->has(kPrefersWriters)) {
      continue;
    }
    first = first < kept.size() && shape(kept[first]) == shape(order) ? first : kept.size();
    const std::span takers = std::span(kept).subspan(first);
    if (std::ranges::count(takers, order.moment.thread,
                           [](const Order& taker) { return taker.moment.thread; }) > 0) {
      continue;
    }
    if (takers.size() < kMostTakers) {
      kept.push_back(std::move(order));
    } else if (!order.moment.thread->is_joined) {
      takers.front().has_many_takers = true;
    }
  }
  orders_ = std::move(kept);
  std::ranges::sort(orders_, {}, [](const Order& order) { return order.moment.at; });
}

// Half is for the copies that compaction and the search make.
size_t Orders::bytes() const {
  return 2 * (contexts_.size() * sizeof(Context) + orders_.size() * sizeof(Order));
}

}  // namespace mw::checker

#include "tools/markword/profile/classes.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

namespace mw::profile {
namespace {

// Every lock of a program may be made by one function of its own, such as new_mutex. Then the
// caller tells them apart. A function with no name may be such a one too.
bool may_make_any_lock(const Frame& frame) {
  static const RE2 kWords(
      "[Mm]utex|[Mm]tx|Lock|Latch|Cond|Sema|Monitor|(^|[^a-z])(rw|rd|wr|spin)?(lock|latch|cond|sem|"
      "monitor)");
  return frame.function.empty() || RE2::PartialMatch(frame.function, kWords);
}

// "table" for "table+0x28". An offset in a module stays, unless the place that made it tells more.
std::string variable_of(const LockEntry& lock, Names& names) {
  const std::string name = names.lock(lock, {});
  return names.has_symbol(lock) || lock.origin_made != 0 ? name.substr(0, name.rfind("+0x")) : name;
}

// "made in make_bucket (table.c:12)"
std::string provenance(const LockEntry& lock, const Stack& origin) {
  return fmt::format("{} in {}{}", lock.origin_made != 0 ? "made" : "first used",
                     describe(*origin.front()),
                     origin.size() > 1 ? ", from " + describe(*origin.back()) : "");
}

// The frames that say which kind of lock this stack makes or uses.
Stack telling_frames(Ref stack, Names& names) {
  constexpr size_t kMostFrames = 3;
  Stack frames = names.stack(stack);
  size_t count = 1;
  while (count < std::min(kMostFrames, frames.size()) && may_make_any_lock(*frames[count - 1])) {
    ++count;
  }
  frames.resize(std::min(count, frames.size()));
  return frames;
}

std::string key_of(const LockEntry& lock, std::string_view kind, const Stack& origin,
                   Names& names) {
  std::string key(kind);
  if (lock.place.module != 0) {
    const auto& [module, offset] = lock.place;
    key += origin.empty() ? fmt::format("\n{} {}", module, offset)
                          : fmt::format("\n{} {}", module, variable_of(lock, names));
  } else if (origin.empty()) {
    key += fmt::format("\n{} {}", lock.process, lock.address);
  }
  for (const Frame* frame : origin) {
    key += '\n' + describe(*frame);
  }
  return key;
}

// Numbers the classes. Which of its users is the first at a lock is chance, so all the places at
// which one lock is waited for are one origin, unless it is known where it was made.
class Numbering {
 public:
  explicit Numbering(Names& names) : names_(names) {}

  size_t add(const LockSummary& lock, std::string_view kind, Role role) {
    const size_t number = number_of(key_of(lock.lock, kind, origin_of(lock, names_), names_));
    for (const TallyEntry* tally : lock.of(role).tallies) {
      if (lock.lock.origin_made == 0 && tally->stack != 0) {
        const size_t other = settled(
            number_of(key_of(lock.lock, kind, telling_frames(tally->stack, names_), names_)));
        parents_[other] = settled(number);
      }
    }
    return number;
  }

  // What a number has become, now that classes have merged.
  size_t settled(size_t number) {
    while (parents_[number] != number) {
      number = parents_[number] = parents_[parents_[number]];
    }
    return number;
  }

 private:
  size_t number_of(std::string key) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(key), parents_.size());
    if (is_new) {
      parents_.push_back(entry->second);
    }
    return entry->second;
  }

  Names& names_;
  std::map<std::string, size_t> numbers_;
  std::vector<size_t> parents_;
};

std::vector<LockClass> group(std::initializer_list<const std::vector<LockSummary>*> lists,
                             Role role, const Purposes& purposes, Names& names) {
  Numbering numbering(names);
  std::vector<std::pair<const LockSummary*, size_t>> numbered;
  std::map<size_t, size_t> sizes;
  for (const std::vector<LockSummary>* list : lists) {
    for (const LockSummary& lock : *list) {
      numbered.emplace_back(&lock, numbering.add(lock, purposes.kind_of(lock.lock, role), role));
      ++sizes[numbered.back().second];
    }
  }
  std::vector<LockClass> classes;
  std::map<size_t, size_t> indexes;
  std::map<size_t, size_t> commonest;  // By index: how many locks have that origin.
  for (const auto& [lock, number] : numbered) {
    const auto [entry, is_new] = indexes.try_emplace(numbering.settled(number), classes.size());
    LockClass& own = is_new ? classes.emplace_back() : classes[entry->second];
    if (size_t& most = commonest[entry->second]; sizes[number] > most) {
      most = sizes[number];
      own.typical = lock;
    }
    own.locks.push_back(lock);
    own.tallies.insert(own.tallies.end(), lock->tallies.begin(), lock->tallies.end());
  }
  for (LockClass& locks : classes) {
    std::ranges::stable_sort(locks.tallies, {}, &TallyEntry::role);
  }
  rank(classes, role);
  return classes;
}

}  // namespace

Usage LockClass::usage() const {
  Usage sum;
  for (const LockSummary* lock : locks) {
    sum += lock->usage();
  }
  return sum;
}

Classes::Classes(const Summary& summary, const Purposes& purposes, Names& names)
    : locks(group({&summary.contended, &summary.uncontended}, Role::waiter, purposes, names)),
      idle(group({&summary.idle}, Role::idle, purposes, names)) {}

Stack origin_of(const LockSummary& lock, Names& names) {
  Ref stack = lock.lock.origin;
  for (const TallyEntry* tally : lock.tallies) {  // Version 1 has no origins.
    stack = stack == 0 && tally->role != Role::holder ? tally->stack : stack;
  }
  return telling_frames(stack, names);
}

std::string name_of(const LockClass& locks, Role role, Names& names) {
  const LockSummary& typical = *locks.typical;
  if (locks.locks.size() == 1) {
    return names.lock(typical);
  }
  const std::string many =
      fmt::format("{} {}", locks.locks.size(), role == Role::idle ? "objects" : "locks");
  if (typical.lock.place.module != 0) {
    return fmt::format("{} in {}", many, variable_of(typical.lock, names));
  }
  const Stack origin = origin_of(typical, names);
  if (origin.empty()) {
    return fmt::format("{} at {:#x}", many, typical.lock.address);
  }
  return many + ' ' + provenance(typical.lock, origin);
}

std::string lasting_name_of(const LockClass& locks, Names& names) {
  const LockSummary& typical = *locks.typical;
  if (typical.lock.place.module != 0) {
    return variable_of(typical.lock, names);
  }
  const Stack origin = origin_of(typical, names);
  return origin.empty() ? "heap object" : "heap object " + provenance(typical.lock, origin);
}

}  // namespace mw::profile

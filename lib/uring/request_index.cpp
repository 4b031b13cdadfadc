#include "lib/uring/request_index.hpp"

namespace mw {
namespace {

using Entry = RequestIndex::Entry;

bool precedes(const Entry& a, const Entry& b) {
  return a.key != b.key ? a.key < b.key : a.serial < b.serial;
}

// No entry ranks above its parent. The tree is shallow because ranks are as good as random.
uint64_t rank(const Entry& entry) {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const uint64_t mixed = entry.serial * kGoldenRatio;
  return (mixed ^ mixed >> 32) * kGoldenRatio;
}

Entry*& branch_towards(Entry& from, const Entry& to) {
  return precedes(to, from) ? from.left : from.right;
}

}  // namespace

// The entry takes the place that its rank earns, and what was there is split to its two sides.
void RequestIndex::insert(Entry& entry, uint64_t key) {
  if (entry.is_listed()) {
    return;
  }
  entry.key = key;
  entry.serial = ++insertions_;
  Entry** place = &root_;
  while (*place != nullptr && rank(**place) > rank(entry)) {
    place = &branch_towards(**place, entry);
  }
  Entry** before = &entry.left;
  Entry** after = &entry.right;
  for (Entry* rest = *place; rest != nullptr;) {
    Entry**& side = precedes(*rest, entry) ? before : after;
    *side = rest;
    side = &branch_towards(*rest, entry);
    rest = *side;
  }
  *before = *after = nullptr;
  *place = &entry;
}

// Its two sides are merged into its place.
void RequestIndex::erase(Entry& entry) {
  if (!entry.is_listed()) {
    return;
  }
  Entry** place = &root_;
  while (*place != &entry) {
    place = &branch_towards(**place, entry);
  }
  Entry* before = entry.left;
  Entry* after = entry.right;
  while (before != nullptr && after != nullptr) {
    Entry*& higher = rank(*before) > rank(*after) ? before : after;
    *place = higher;
    place = &branch_towards(*higher, entry);
    higher = *place;
  }
  *place = before != nullptr ? before : after;
  entry.serial = 0;
}

Entry* RequestIndex::first_from(uint64_t key) const {
  Entry* found = nullptr;
  for (Entry* entry = root_; entry != nullptr;) {
    found = entry->key >= key ? entry : found;
    entry = entry->key >= key ? entry->left : entry->right;
  }
  return found;
}

Request* RequestIndex::first_with(uint64_t key) const {
  const Entry* entry = first_from(key);
  return entry != nullptr && entry->key == key ? entry->request : nullptr;
}

}  // namespace mw

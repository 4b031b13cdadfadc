#include "lib/observe/profile/arena.hpp"

#include "futex/memory.hpp"

namespace mw::profile {

constinit Arena g_arena;

char* map_private(size_t bytes) {
  return map_memory(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

void Arena::open(char* base, size_t capacity, char* index, bool for_good) {
  static_cast<Space&>(*this) = {base, capacity};
  chain_count_ = bucket_bytes(capacity) / sizeof *makers_;
  makers_ = reinterpret_cast<uint64_t*>(index);
  chains_ = reinterpret_cast<uint32_t*>(index + bucket_bytes(capacity));
  links_ = reinterpret_cast<uint64_t*>(index + 2 * bucket_bytes(capacity));
  if (for_good) {
    for_good_ = true;
  }
}

// The program orders the making of a lock before its use. Two makers may race for a free word.
void Arena::set_maker(const void* lock, Ref stack) {
  const Key key = key_of(reinterpret_cast<uintptr_t>(lock));
  const uint64_t next = stack != 0 ? key << kBlockBits | stack / kBlock : 0;
  const std::span<uint64_t> bucket = bucket_of(key);
  for (uint64_t& word : bucket) {
    if (bears(load_hint(word), key)) {
      return store_hint(word, next);
    }
  }
  if (next != 0 &&
      std::ranges::none_of(bucket, [=](uint64_t& word) { return cas(word, 0, next); })) {
    store_hint(bucket[(key >> 32) % kBucket], next);
  }
}

Ref Arena::maker_of(const void* lock) const {
  const Key key = key_of(reinterpret_cast<uintptr_t>(lock));
  for (const uint64_t& word : bucket_of(key)) {
    if (const uint64_t seen = load_hint(word); bears(seen, key)) {
      return block_in(seen) * kBlock;
    }
  }
  return 0;
}

Ref Arena::remember(Key key, Ref ref) {
  if (ref != 0) {
    const auto chain = shared(chain_of(key));
    uint32_t first = chain.load(kRelaxed);  // The exchange below checks it.
    do {
      links_[ref / kBlock] = key << kBlockBits | first;
    } while (!chain.compare_exchange_weak(first, ref / kBlock));  // Releases the entry to find().
  }
  return ref;
}

}  // namespace mw::profile

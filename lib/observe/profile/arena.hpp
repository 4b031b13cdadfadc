// The profile as a recorded process sees it: the space, and an index of what the process has put
// there. Nothing here blocks either.
#pragma once

#include <span>

#include "lib/observe/profile/space.hpp"

namespace mw::profile {

// Stands for the values that were mixed into it. At 64 bits, two keys that agree mean the same.
using Key = uint64_t;

constexpr Key mixed(Key key, uint64_t value) {
  key = (key ^ value) * 0x9e3779b97f4a7c15;
  return (key ^ (key >> 32)) * 0xd6e8feb86659fd93;
}

template <class... Values>
constexpr Key key_of(Values... values) {
  Key key = 1;
  ((key = mixed(key, static_cast<uint64_t>(values))), ...);
  return key;
}

constexpr Key key_of_text(std::string_view text) {
  Key key = 0;
  for (const char letter : text) {
    key = key * 257 + letter;
  }
  return key_of(key);
}

// Zeroed memory that is not touched until it is needed. Null if there is none.
char* map_private(size_t bytes);

class Arena : public Space {
 public:
  // What a process needs of its own for a profile of this size.
  static constexpr size_t index_bytes(size_t capacity) {
    return in_whole_blocks(capacity / kBlock * sizeof *links_) + 2 * bucket_bytes(capacity);
  }

  // The index must be zeroed.
  void open(char* base, size_t capacity, char* index, bool for_good);

  // Whether it is open for good, as a file is. A window comes and goes: see window.hpp.
  [[nodiscard]] bool is_open() const { return for_good_; }

  // Remembers the stack that has made a lock, or with 0 forgets it. Old ones get pushed out.
  void set_maker(const void* lock, Ref stack);
  [[nodiscard]] Ref maker_of(const void* lock) const;

  // The entry that `make` returned for this key before. Threads that race for a new key make one
  // each, which costs the room and nothing else.
  template <class Make>
  Ref find_or(Key key, Make make) {
    const Ref found = find(key);
    return found != 0 ? found : remember(key, make());
  }

 private:
  static constexpr int kBlockBits = std::bit_width(kMaxBytes / kBlock - 1);
  static constexpr int kBlocksPerChain = 4;

  static constexpr size_t kBucket = kBlock / sizeof(uint64_t);

  static constexpr size_t bucket_bytes(size_t capacity) {
    return in_whole_blocks(capacity / kBlock / kBlocksPerChain * sizeof(uint64_t));
  }

  // A word of either table has the low bits of a key above the number of a block.
  static bool bears(uint64_t word, Key key) {
    return (word ^ key << kBlockBits) >> kBlockBits == 0;
  }
  static uint32_t block_in(uint64_t word) { return word % (1 << kBlockBits); }

  [[nodiscard]] std::span<uint64_t> bucket_of(Key key) const {
    return {&makers_[((key >> 32) * (chain_count_ / kBucket) >> 32) * kBucket], kBucket};
  }

  Ref remember(Key key, Ref ref);

  [[nodiscard]] uint32_t& chain_of(Key key) const {
    return chains_[(key >> 32) * chain_count_ >> 32];
  }

  [[nodiscard]] Ref find(Key key) const {
    uint32_t block = shared(chain_of(key)).load(kAcquire);  // Pairs with remember().
    while (block != 0 && !bears(links_[block], key)) {
      block = block_in(links_[block]);
    }
    return block * kBlock;
  }

  bool for_good_ = false;

  // A hash table of the entries, by the numbers of their first blocks. It has a link for every
  // block, so it never forgets. It is private to the process; a forked child goes on with a copy.
  uint64_t* links_ = nullptr;  // With the entry's key, and the next block of its chain.
  uint32_t* chains_ = nullptr;
  size_t chain_count_ = 0;

  uint64_t* makers_ = nullptr;  // As many, in buckets. With the key of a lock, and a stack.
};

[[gnu::visibility("hidden")]] extern Arena g_arena;

}  // namespace mw::profile

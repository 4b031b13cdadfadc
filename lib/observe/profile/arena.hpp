// The profile as a recorded process sees it: a mapping, shared with every other recorded process,
// to which entries are appended. Nothing here blocks, so a signal handler may use it too.
#pragma once

#include "arch/port.hpp"
#include "lib/observe/profile/format.hpp"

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

class Arena {
 public:
  // Null on success, or else why not.
  const char* open(const char* path);

  template <class Entry>
  Entry& at(Ref ref) const {
    return *reinterpret_cast<Entry*>(base_ + ref);
  }

  [[nodiscard]] bool is_half_full() const {
    return shared(at<Header>(0).used).load(kRelaxed) > capacity_ / 2;
  }

  // Has `fill` write a zeroed entry that is followed by `extra` bytes. 0 if there is no room.
  template <class Entry, class Fill>
  Ref append(size_t extra, Fill fill) {
    const Ref ref = allocate(in_whole_blocks(sizeof(Entry) + extra));
    if (ref != 0) {
      fill(at<Entry>(ref));
      shared(at<Head>(ref).tag).store(Entry::kTag, kRelease);  // For whoever reads the file.
    }
    return ref;
  }

  // The entry that `make` returned for this key before. The index can forget and threads can
  // race, which costs a duplicate entry and nothing else.
  template <class Make>
  Ref find_or(Key key, Make make) {
    const Ref found = find(key);
    return found != 0 ? found : remember(key, make());
  }

 private:
  // An entry holds the low bits of a key, above the number of its entry's block.
  static constexpr int kBlockBits = std::bit_width(kMaxBytes / kBlock - 1);
  static constexpr int kSetBits = 14;
  using Set = std::array<uint64_t, kCacheLine / sizeof(uint64_t)>;

  Ref allocate(size_t bytes);
  Ref remember(Key key, Ref ref);

  [[nodiscard]] Set& set_of(Key key) const { return index_[key >> (64 - kSetBits)]; }

  [[nodiscard]] Ref find(Key key) const {
    for (const uint64_t& slot : set_of(key)) {
      const uint64_t block = shared(slot).load(kAcquire) ^ (key << kBlockBits);  // See remember().
      if (block >> kBlockBits == 0) {
        return block * kBlock;
      }
    }
    return 0;
  }

  char* base_ = nullptr;
  size_t capacity_ = 0;
  Set* index_ = nullptr;  // Private to the process. A forked child goes on with a copy.
};

[[gnu::visibility("hidden")]] extern Arena g_arena;

// Zeroed memory that is not touched until it is needed. Null if there is none.
void* map_private(size_t bytes);

}  // namespace mw::profile

// The profile as a recorded process sees it: a mapping, shared with every other recorded process,
// to which entries are appended. Nothing here blocks, so a signal handler may use it too.
#pragma once

#include <algorithm>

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

constexpr Key key_of_text(std::string_view text) {
  Key key = 0;
  for (const char letter : text) {
    key = key * 257 + letter;
  }
  return key_of(key);
}

class Arena {
 public:
  // Takes the value of kVariable or a bare path, and leaves the path. Null, or else why not.
  const char* open(std::string_view& variable);

  [[nodiscard]] bool is_open() const { return base_ != nullptr; }

  template <class Entry>
  Entry& at(Ref ref) const {
    return *reinterpret_cast<Entry*>(base_ + ref);
  }

  // Has `fill` write a zeroed entry that is followed by `extra` bytes. 0 if there is no room.
  template <class Entry, class Fill>
  Ref append(size_t extra, Fill fill) {
    const Ref ref = allocate(in_whole_blocks(sizeof(Entry) + extra), quarters_for(Entry::kTag));
    if (ref != 0) {
      fill(at<Entry>(ref));
      shared(at<Head>(ref).tag).store(Entry::kTag, kRelease);  // For whoever reads the file.
    }
    return ref;
  }

  // The same for an entry that is followed by a text, which is given in two parts.
  template <class Entry, class Fill>
  Ref append(std::string_view first, std::string_view second, Fill fill) {
    return append<Entry>(first.size() + second.size() + 1, [&](Entry& entry) {
      fill(entry);
      std::ranges::copy(second, std::ranges::copy(first, reinterpret_cast<char*>(&entry + 1)).out);
    });
  }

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

  // How full the file may be for an entry to go in. The timeline grows with time, and the detail
  // with every thread and stack. They leave room for the locks, which alone keep the totals exact.
  static constexpr size_t quarters_for(Tag tag) {
    if (tag == Tag::thread || tag == Tag::stack || tag == Tag::tally) {
      return 3;
    }
    return tag == Tag::span ? 2 : 4;
  }

  const char* map_file(const char* path, uint64_t start_unix_ns);
  Ref allocate(size_t bytes, size_t quarters);
  Ref remember(Key key, Ref ref);

  [[nodiscard]] uint32_t& chain_of(Key key) const {
    return chains_[(key >> 32) * chain_count_ >> 32];
  }

  [[nodiscard]] Ref find(Key key) const {
    uint32_t block = shared(chain_of(key)).load(kAcquire);  // Pairs with remember().
    while (block != 0 && (links_[block] ^ (key << kBlockBits)) >> kBlockBits != 0) {
      block = links_[block] % (1 << kBlockBits);
    }
    return block * kBlock;
  }

  char* base_ = nullptr;
  size_t capacity_ = 0;

  // A hash table of the entries, by the numbers of their first blocks. It has a link for every
  // block, so it never forgets. It is private to the process; a forked child goes on with a copy.
  uint64_t* links_ =
      nullptr;  // The low bits of the entry's key, above the next block of its chain.
  uint32_t* chains_ = nullptr;
  size_t chain_count_ = 0;
};

[[gnu::visibility("hidden")]] extern Arena g_arena;

// Zeroed memory that is not touched until it is needed. Null if there is none.
void* map_private(size_t bytes);

}  // namespace mw::profile

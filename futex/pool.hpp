// Type-stable storage: an item is never unmapped and never changes type, so a thread with a stale
// reference may still look at it. Items are named by handles, which fit in a lock word.
#pragma once

#include "arch/port.hpp"
#include "futex/chunks.hpp"

namespace mw {

using Handle = uint32_t;  // 0 names nothing.

// Maps handles to items, which start as zero bytes. Holds no more than Capacity of them.
template <class T, Handle Capacity>
class ChunkTable {
 public:
  static constexpr Handle kPerChunk = kChunkSize / sizeof(T);
  static constexpr Handle kChunks = Capacity / kPerChunk;

  // The handle must have come from this table. Whatever passed it on also orders these loads.
  T& operator[](Handle handle) const {
    const auto load = [](auto* const& entry) { return __atomic_load_n(&entry, __ATOMIC_RELAXED); };
    return load(*entry_for((handle - 1) / kPerChunk, load))[(handle - 1) % kPerChunk];
  }

  // Null if there is no such item.
  [[nodiscard]] T* find(Handle handle) const {
    T* chunk = chunk_at((handle - 1) / kPerChunk);
    return chunk != nullptr ? chunk + (handle - 1) % kPerChunk : nullptr;
  }

  // Every handle up to this one has an item, and no other.
  [[nodiscard]] Handle last_handle() const { return chunk_count() * kPerChunk; }

  // Adds kPerChunk items and returns the first one's handle, or 0. See allocate_chunk().
  template <class Needed>
  Handle grow(Node node, Need need, Needed still_needed) {
    void* memory = chunk_count() < kChunks ? allocate_chunk(node, need, still_needed) : nullptr;
    // One CAS adds the chunk, so a fork or a stopped thread leaves no gap in the table.
    for (Handle index = 0; memory != nullptr && (index = chunk_count()) < kChunks;) {
      if (T* const* entry = entry_for(index, acquire); entry == nullptr) {
        if (!add_page(pages_[index / kPerPage], node, need)) {
          break;
        }
      } else if (cas(const_cast<T*&>(*entry), nullptr, static_cast<T*>(memory))) {
        shared(known_chunks_).store(index + 1);
        return index * kPerChunk + 1;
      }
    }
    return 0;
  }

  // For a reader outside the process, which has a copy of the table and can read the pointer at an
  // address there. Null if there is no such chunk.
  template <class Read>
  [[nodiscard]] const T* remote_chunk(Handle index, Read read) const {
    T* const* entry = index < kChunks ? entry_for(index, acquire) : nullptr;
    return entry == nullptr ? nullptr : index < kNear ? *entry : read(entry);
  }

 private:
  // A flat list of all the chunks that there could be would be large, and mlockall would pin it.
  // So all but the first few are listed in pages, which are chunks themselves.
  static constexpr Handle kNear = std::min<Handle>(kChunks, 128);
  static constexpr Handle kPerPage = kChunkSize / sizeof(void*);

  // Pairs with the CAS that stored the pointer. It is sequentially consistent, so that a scan which
  // follows a store finds every item whose own thread has missed that store.
  static constexpr auto acquire = [](auto* const& entry) { return shared(entry).load(); };

  template <class Load>
  [[gnu::always_inline]] T* const* entry_for(Handle index, Load load) const {
    if (index < kNear) [[likely]] {
      return &near_[index];
    }
    T** page = load(pages_[index / kPerPage]);
    return page != nullptr ? page + index % kPerPage : nullptr;
  }

  [[nodiscard]] T* chunk_at(Handle index) const {
    T* const* entry = index < kChunks ? entry_for(index, acquire) : nullptr;
    return entry != nullptr ? acquire(*entry) : nullptr;
  }

  static bool add_page(T**& page, Node node, Need need) {
    const auto is_missing = [&] { return acquire(page) == nullptr; };
    cas(page, nullptr, static_cast<T**>(allocate_chunk(node, need, is_missing)));
    return !is_missing();
  }

  [[nodiscard]] Handle chunk_count() const {
    Handle count = shared(known_chunks_).load();
    while (chunk_at(count) != nullptr) {
      ++count;
    }
    return count;
  }

  Handle known_chunks_ = 0;  // A hint: a stale one is too low, and only lengthens the count.
  T* near_[kNear] = {};
  T** pages_[kChunks / kPerPage + 1] = {};
};

// The pool's own fields in each item, from when it is first taken.
struct Pooled {
  Handle handle;
  Handle next_free;
  Node node;  // Whose pool it belongs to.
};

// A lock-free stack of free items for each NUMA node.
template <class T, Handle Capacity>
class Pool {
 public:
  using Table = ChunkTable<T, Capacity>;

  [[nodiscard]] constexpr const Table& items() const { return table_; }

  // An item as its last user left it, from the node's pool unless that is empty and cannot grow.
  // Null if no node has one either.
  T* take(Node node, Need need = Need::essential) {
    T* item = take_existing(node);
    if (item == nullptr) {
      item = grow(node, need);
    }
    for (Node other = 0; item == nullptr && has_several_nodes() && other < kStacks; ++other) {
      item = take_existing(other);
    }
    return item;
  }

  void give_back(T& item) {
    uint64_t& top = stacks_[item.node % kStacks].top;
    uint64_t seen = 0;
    do {
      seen = shared(top).load();
      shared(item.next_free).store(static_cast<Handle>(seen), kRelaxed);  // The CAS publishes it.
    } while (!cas(top, seen, replaced(seen, item.handle)));
  }

 private:
  static constexpr Node kStacks = 64;  // Nodes beyond that share them.

  // A stack's top is a handle below a count of changes, which exposes a stale `next_free`.
  static uint64_t replaced(uint64_t top, Handle handle) { return ((top >> 32) + 1) << 32 | handle; }

  T* pop(Node node) {
    uint64_t& top = stacks_[node % kStacks].top;
    for (uint64_t seen = 0; static_cast<Handle>(seen = shared(top).load()) != 0;) {
      T& item = table_[static_cast<Handle>(seen)];
      if (cas(top, seen, replaced(seen, shared(item.next_free).load(kRelaxed)))) {
        return &item;
      }
    }
    return nullptr;
  }

  T* first_use(Handle handle, Node node) {
    T& item = table_[handle];
    item.handle = handle;
    item.node = node;
    return &item;
  }

  T* take_existing(Node node) {
    if (T* item = pop(node)) {
      return item;
    }
    Handle& unused = stacks_[node % kStacks].unused;
    for (Handle handle = 0; (handle = shared(unused).load()) != 0;) {
      if (cas(unused, handle, handle % Table::kPerChunk != 0 ? handle + 1 : 0)) {
        return first_use(handle, node);
      }
    }
    return nullptr;
  }

  // Offers the chunk before touching it, as a page fault can wait behind other threads' mmap. If
  // two threads get here at the same moment, the rest of one chunk is never used.
  T* grow(Node node, Need need) {
    T* item = nullptr;
    const Handle first =
        table_.grow(node, need, [&] { return (item = take_existing(node)) == nullptr; });
    if (first == 0) {
      return item;
    }
    shared(stacks_[node % kStacks].unused).store(first + 1);
    return first_use(first, node);
  }

  Table table_;
  struct alignas(kCacheLine) {
    uint64_t top = 0;
    Handle unused = 0;  // The first item of the newest chunk that nobody has taken yet, or 0.
  } stacks_[kStacks];
};

}  // namespace mw

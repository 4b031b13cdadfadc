// The runtime inside another process. Nothing that is read from there is trusted.
#pragma once

#include <memory>

#include "lib/runtime/descriptor.hpp"
#include "tools/markword/dump/process.hpp"
#include "tools/markword/failure.hpp"

namespace mw::dump {

// Throws unless the process has a runtime that this command can read.
Descriptor find_descriptor(const Process& process);

// Calls visit(handle, copy, address) for each item of one of the runtime's tables that can be read.
template <class T, Handle Capacity, class Visit>
void for_each_remote_item(const Process& process, const ChunkTable<T, Capacity>* remote,
                          Visit visit) {
  using Table = ChunkTable<T, Capacity>;
  const auto table = std::make_unique<Table>();
  if (!process.read(reinterpret_cast<uintptr_t>(remote), table.get(), sizeof(Table))) {
    fail("cannot read the runtime's tables in process {}: it has exited, or they are corrupt",
         process.pid());
  }
  std::vector<T> chunk(Table::kPerChunk);
  const auto read_pointer = [&](T* const* entry) {
    return reinterpret_cast<T*>(
        process.read(reinterpret_cast<const uintptr_t*>(entry)).value_or(0));
  };
  for (Handle index = 0; const T* address = table->remote_chunk(index, read_pointer); ++index) {
    const Handle first = index * Table::kPerChunk + 1;
    if (process.read(reinterpret_cast<uintptr_t>(address), chunk.data(),
                     chunk.size() * sizeof(T))) {
      for (Handle i = 0; i < Table::kPerChunk; ++i) {
        visit(first + i, chunk[i], address + i);
      }
    }
  }
}

// The same without the address.
template <class T, Handle Capacity, class Visit>
void for_each_item(const Process& process, const ChunkTable<T, Capacity>* remote, Visit visit) {
  for_each_remote_item(process, remote,
                       [&](Handle handle, const T& copy, const T*) { visit(handle, copy); });
}

}  // namespace mw::dump

// The machine that the NUMA tests see: a pretended one, or the real one.
#pragma once

#include <atomic>
#include <string>

#include "futex/numa.hpp"

namespace mw::test {

// While this is not negative, getcpu gives it as the calling thread's node.
extern thread_local int t_pretended_node;
extern std::atomic<int> g_getcpu_calls;

// A file with this text in it, for as long as the object lives.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& text);
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  [[nodiscard]] const char* path() const { return path_.c_str(); }

 private:
  int descriptor_;
  std::string path_;
};

// Makes the runtime count these nodes, in the kernel's notation, and bind nothing.
void pretend_nodes(const std::string& list);

// Of the real machine. These throw if the kernel refuses.
void move_to_cpu(int cpu);
int node_of_page(const void* address);

// The node that the memory's policy prefers, or -1.
int preferred_node(const void* address);

}  // namespace mw::test

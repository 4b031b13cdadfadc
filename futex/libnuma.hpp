// libnuma, loaded for as long as it takes to place the pools.
#pragma once

#include <cstddef>

#include "futex/node.hpp"

namespace mw {

// Prints nothing, but may change errno. Not for a process under a seccomp filter.
class Libnuma {
 public:
  // Loads nothing if the kernel has no memory policies, or the user has bound the process already.
  Libnuma();
  ~Libnuma();
  Libnuma(const Libnuma&) = delete;
  Libnuma& operator=(const Libnuma&) = delete;

  [[nodiscard]] bool is_loaded() const { return mbind_ != nullptr; }

  // The pages will come from `node` while it has some, and otherwise from any other.
  bool prefer(Node node, void* memory, size_t size) const;

 private:
  using Mbind = long(void* memory, unsigned long size, int mode, const unsigned long* nodes,
                     unsigned long node_limit, unsigned flags);

  void* library_ = nullptr;
  Mbind* mbind_ = nullptr;
};

}  // namespace mw

#include "futex/libnuma.hpp"

#include <dlfcn.h>
#include <link.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>

#include "arch/port.hpp"

namespace mw {
namespace {

// libnuma's constructor complains on stderr where this call fails. A policy of ours would also
// override the limit that `numactl --membind` sets.
bool policies_are_welcome() {
  int mode = MPOL_DEFAULT;
  return system_call(SYS_get_mempolicy, &mode) == 0 && (mode & ~MPOL_MODE_FLAGS) != MPOL_BIND;
}

}  // namespace

// Of libnuma's ways to bind, only mbind neither prints a failure nor depends on settings that the
// program shares.
Libnuma::Libnuma() {
  const bool is_all_static = _r_debug.r_ldbase == 0;  // libnuma would bring a second libc.
  if (is_all_static || !policies_are_welcome()) {
    return;
  }
  library_ = dlopen("libnuma.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library_ != nullptr) {
    mbind_ = reinterpret_cast<Mbind*>(dlsym(library_, "mbind"));
  }
  while (dlerror() != nullptr) {  // The program must not find an error of ours there.
  }
}

Libnuma::~Libnuma() {
  if (library_ != nullptr) {
    dlclose(library_);
  }
}

bool Libnuma::prefer(Node node, void* memory, size_t size) const {
  constexpr int kBits = 64;
  unsigned long nodes[kMaxNodes / kBits] = {};
  nodes[node / kBits] = 1UL << node % kBits;
  // The kernel reads one bit fewer than the limit says.
  return mbind_(memory, size, MPOL_PREFERRED, nodes, kMaxNodes + 1, 0) == 0;
}

}  // namespace mw

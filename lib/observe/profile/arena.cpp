#include "lib/observe/profile/arena.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace mw::profile {
namespace {

char* map(size_t bytes, int flags, long descriptor) {
  const long address =
      system_call(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  return address > 0 ? reinterpret_cast<char*>(address) : nullptr;
}

// The lock outlives the descriptor and goes with the last mapping, in this process or a child.
// While it is held, the command does not trim the file.
const char* lock_and_check(long descriptor) {
  while (system_call(SYS_flock, descriptor, LOCK_SH) == -EINTR) {
  }
  Header header{};
  if (system_call(SYS_pread64, descriptor, &header, sizeof header, 0) != sizeof header ||
      header.magic != kMagic || header.version != kVersion) {
    return "it was not made by this version of 'markword record'";
  }
  return header.end_ns != 0 ? "the recording has ended" : nullptr;
}

}  // namespace

constinit Arena g_arena;

void* map_private(size_t bytes) { return map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1); }

const char* Arena::open(const char* path) {
  const long descriptor = system_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) {
    return descriptor == -ENOENT ? "there is no such file" : "it cannot be opened for writing";
  }
  const char* trouble = lock_and_check(descriptor);
  if (trouble == nullptr) {
    capacity_ = std::clamp<long>(system_call(SYS_lseek, descriptor, 0, SEEK_END), 0, kMaxBytes);
    index_ = static_cast<Set*>(map_private(sizeof(Set) << kSetBits));
    base_ = index_ != nullptr ? map(capacity_, MAP_SHARED, descriptor) : nullptr;
    trouble = base_ == nullptr ? "it cannot be mapped" : nullptr;
  }
  system_call(SYS_close, descriptor);
  if (trouble == nullptr) {
    // A fault would otherwise read ahead, and fill megabytes with zeros while a lock waits.
    system_call(SYS_madvise, base_, capacity_, MADV_RANDOM);
    system_call(SYS_madvise, base_, capacity_, MADV_DONTDUMP);
  }
  return trouble;
}

Ref Arena::allocate(size_t bytes) {
  const auto used = shared(at<Header>(0).used);
  uint64_t start = used.load(kRelaxed);  // The exchange below checks it.
  do {
    if (start > capacity_ || bytes > capacity_ - start) {
      return 0;
    }
  } while (!used.compare_exchange_weak(start, start + bytes));
  shared(at<Head>(start).size).exchange(bytes);  // Before any other byte of the entry.
  return start;
}

Ref Arena::remember(Key key, Ref ref) {
  if (ref != 0) {
    Set& set = set_of(key);
    auto* slot = std::find_if(set.begin(), set.end(),
                              [](const uint64_t& entry) { return shared(entry).load() == 0; });
    // Releases the entry to find().
    shared(slot != set.end() ? *slot : set[ref / kBlock % set.size()])
        .store(key << kBlockBits | ref / kBlock, kRelease);
  }
  return ref;
}

}  // namespace mw::profile

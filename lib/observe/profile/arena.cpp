#include "lib/observe/profile/arena.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "futex/memory.hpp"

namespace mw::profile {
namespace {

// The claim outlives the descriptor and goes with the last mapping, in this process or a child.
// While it is held, the command does not trim the file.
const char* claim_and_check(long descriptor, uint64_t start_unix_ns) {
  struct flock claim {};
  claim.l_type = F_RDLCK;
  claim.l_start = static_cast<off_t>(Claim::writing);
  claim.l_len = 1;
  long result = -EINTR;
  while (result == -EINTR) {
    result = system_call(SYS_fcntl, descriptor, F_OFD_SETLKW, &claim);
  }
  Header header{};
  if (system_call(SYS_pread64, descriptor, &header, sizeof header, 0) != sizeof header ||
      header.magic != kMagic || header.version != kVersion) {
    return "it was not made by this version of 'markword record'";
  }
  if (start_unix_ns != 0 && start_unix_ns != header.start_unix_ns) {
    return "another recording has taken its place";
  }
  if (header.end_ns != 0) {
    return "the recording has ended";
  }
  return result != 0 ? "it cannot be locked" : nullptr;
}

// Removes the leading "START:" and returns its number, or 0 if there is none.
uint64_t take_start(std::string_view& variable) {
  uint64_t start = 0;
  size_t digits = 0;
  for (; digits < variable.size() && variable[digits] >= '0' && variable[digits] <= '9'; ++digits) {
    start = start * 10 + (variable[digits] - '0');
  }
  if (digits == variable.size() || variable[digits] != ':') {
    return 0;
  }
  variable.remove_prefix(digits + 1);
  return start;
}

}  // namespace

constinit Arena g_arena;

void* map_private(size_t bytes) {
  return map_memory(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

// A daemon can outlive its run. What it starts then belongs to the profile that was moved away.
const char* Arena::open(std::string_view& variable) {
  const uint64_t start_unix_ns = take_start(variable);
  std::array<char, PATH_MAX + kOldSuffix.size()> path{};
  char* const end =
      std::copy_n(variable.data(), std::min<size_t>(variable.size(), PATH_MAX - 1), path.data());
  const char* trouble = map_file(path.data(), start_unix_ns);
  std::ranges::copy(kOldSuffix, end);
  if (trouble != nullptr && start_unix_ns != 0 && map_file(path.data(), start_unix_ns) == nullptr) {
    return nullptr;
  }
  return trouble;
}

const char* Arena::map_file(const char* path, uint64_t start_unix_ns) {
  const long descriptor = system_call(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOCTTY);
  if (descriptor < 0) {
    return descriptor == -ENOENT ? "there is no such file" : "it cannot be opened for writing";
  }
  const char* trouble = claim_and_check(descriptor, start_unix_ns);
  if (trouble == nullptr) {
    capacity_ = std::clamp<long>(system_call(SYS_lseek, descriptor, 0, SEEK_END), 0, kMaxBytes);
    const size_t blocks = capacity_ / kBlock;
    chain_count_ = blocks / kBlocksPerChain + 1;
    links_ = static_cast<uint64_t*>(map_private(blocks * sizeof *links_));
    chains_ = static_cast<uint32_t*>(map_private(chain_count_ * sizeof *chains_));
    base_ = links_ != nullptr && chains_ != nullptr ? map_memory(capacity_, MAP_SHARED, descriptor)
                                                    : nullptr;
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

Ref Arena::allocate(size_t bytes, size_t quarters) {
  const size_t limit = capacity_ / 4 * quarters;
  const auto used = shared(at<Header>(0).used);
  uint64_t start = used.load(kRelaxed);  // The exchange below checks it.
  do {
    if (start > limit || bytes > limit - start) {
      return 0;
    }
  } while (!used.compare_exchange_weak(start, start + bytes));
  shared(at<Head>(start).size).exchange(bytes);  // Before any other byte of the entry.
  return start;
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

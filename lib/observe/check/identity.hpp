// Tells a lock from those that had its address before.
//
// A program need call neither init nor destroy, but it has to fill a new lock with zeros. So the
// first call on a pthread lock writes a *stamp* into four bytes that the lock does not use, and a
// lock without one is new. Nothing else in the process remembers the lock.
#pragma once

#include "lib/base/address.hpp"
#include "lib/observe/check/outbox.hpp"
#include "lib/observe/observer.hpp"
#include "lib/observe/profile/stacks.hpp"

namespace mw::checker {

inline constinit uint32_t g_private_stamps = 0;

// The low byte of a private lock's stamp. A copy of a lock is unlikely to pass for stamped.
inline uint8_t seal_of(const void* lock) { return hash_of_address(lock, 8) | 1; }

inline bool is_stamped(const Access& access, uint32_t stamp) {
  if ((access.traits & kProcessShared) != 0) [[unlikely]] {
    return stamp - g_ring->first_stamp < shared(g_ring->stamps).load();
  }
  return static_cast<uint8_t>(stamp) == seal_of(access.lock.object);
}

inline uint32_t new_stamp(const Access& access) {
  return (access.traits & kProcessShared) != 0
             ? g_ring->first_stamp + shared(g_ring->stamps)++
             : shared(g_private_stamps)++ << 8 | seal_of(access.lock.object);
}

inline uint64_t address_of(const Access& access) {
  return untagged(access.lock.object) |
         ((access.traits & kByAddress) != 0 ? LockName::kWholeObject : 0);
}

inline CodeAddress place_of(const LockName& lock) {
  return lock.address != 0 ? profile::code_address_of(lock.plain_address()) : CodeAddress{};
}

inline LockName name_of(const Access& access, uint32_t stamp) {
  return {address_of(access), stamp, static_cast<uint16_t>(access.lock.type), access.traits};
}

// Monitors and conditions have no room for a stamp. The command hears when one is replaced, and
// this count makes threads tell of the new one afresh. Addresses that share it only cost events.
inline constinit uint32_t* g_generations = nullptr;
inline constexpr int kGenerationBits = 14;

inline std::atomic_ref<uint32_t> generation_of(const void* object) {
  return shared(g_generations[hash_of_address(object, kGenerationBits)]);
}

}  // namespace mw::checker

#include "lib/preload/timed_calls.hpp"

#include "lib/preload/glibc.hpp"

namespace mw {
namespace {

// Each of these functions takes up to four integers or pointers.
using TimedCall = int(long, long, long, long);

// Null for none. Published with the keeper.
#define MW_DEFINE(name, ...) constinit void* g_wrapper_of_##name = nullptr;
MW_TIMED_CALLS(MW_DEFINE)
#undef MW_DEFINE

template <class Function>
TimedCall* route(void* const& wrapper, Function* straight) {
  glibc::keeper();
  return reinterpret_cast<TimedCall*>(wrapper != nullptr ? wrapper
                                                         : reinterpret_cast<void*>(straight));
}

}  // namespace

#define MW_EXPORT(name, ...)                                       \
  MW_INTERPOSE(name)(long a, long b, long c, long d) {             \
    return route(g_wrapper_of_##name, straight::name)(a, b, c, d); \
  }
MW_TIMED_CALLS(MW_EXPORT)
#undef MW_EXPORT

void find_time_wrappers(void* (*find)(const char* name, const char* version)) {
#define MW_FIND(name, ...) g_wrapper_of_##name = find(#name, "");
  MW_TIMED_CALLS(MW_FIND)
#undef MW_FIND
#ifdef MW_VERSION_OF_old_pthread_cond_timedwait
  g_wrapper_of_old_pthread_cond_timedwait =
      find("pthread_cond_timedwait", MW_VERSION_OF_old_pthread_cond_timedwait);
#endif
}

const void* straight_route(const void* exported) {
#define MW_MATCH(name, ...)                                           \
  if (exported == reinterpret_cast<const void*>(interposed_##name)) { \
    return reinterpret_cast<const void*>(straight::name);             \
  }
  MW_TIMED_CALLS(MW_MATCH)
#undef MW_MATCH
  return exported;
}

}  // namespace mw

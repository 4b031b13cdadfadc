// No handler is inlined, so that each probe has one site.
#include "lib/observe/probes.hpp"

#ifdef MW_NO_PROBES
#define MW_PROBE(name, ...) [](auto...) {}(__VA_ARGS__)
#else
#define SDT_USE_VARIADIC
#include <sys/sdt.h>
#define MW_PROBE(name, ...) STAP_PROBEV(markword, name, __VA_ARGS__)
#endif

namespace mw {

[[gnu::noinline]] void ProbingObserver::on_revoke(Subject lock, Handshake how) {
  MW_PROBE(revoke, lock.object, static_cast<int>(how == Handshake::by_signal));
}

[[gnu::noinline]] void ProbingObserver::on_inflate(const void* object) {
  MW_PROBE(inflate, object);
}
[[gnu::noinline]] void ProbingObserver::on_deflate(const void* object) {
  MW_PROBE(deflate, object);
}
[[gnu::noinline]] void ProbingObserver::on_park(const void* object) { MW_PROBE(park, object); }
[[gnu::noinline]] void ProbingObserver::on_unpark(const void* object) { MW_PROBE(unpark, object); }

[[gnu::noinline]] void ProbingObserver::before_blocking(Blocking& blocking) {
  const auto [object, kind] = blocking.on;
  if (blocking.on.is_idle()) {
    MW_PROBE(wait, object, static_cast<int>(kind));
  } else {
    MW_PROBE(contended_enter, object, static_cast<int>(kind));
  }
}

[[gnu::noinline]] void ProbingObserver::after_blocking(const Blocking& blocking) {
  const auto [object, kind] = blocking.on;
  if (blocking.on.is_idle()) {
    MW_PROBE(wait_end, object, static_cast<int>(kind));
  } else if (blocking.acquired) {
    MW_PROBE(acquire, object, static_cast<int>(kind));
  } else {
    MW_PROBE(timeout, object, static_cast<int>(kind));
  }
}

}  // namespace mw

// No handler is inlined, so that each probe has one site.
#include "lib/observe/probes.hpp"

#include <sys/sdt.h>

namespace mw {

[[gnu::noinline]] void ProbingObserver::on_revoke(Subject lock, Handshake how) {
  STAP_PROBE2(markword, revoke, lock.object, static_cast<int>(how == Handshake::by_signal));
}

[[gnu::noinline]] void ProbingObserver::on_inflate(const void* object) {
  STAP_PROBE1(markword, inflate, object);
}
[[gnu::noinline]] void ProbingObserver::on_deflate(const void* object) {
  STAP_PROBE1(markword, deflate, object);
}
[[gnu::noinline]] void ProbingObserver::on_park(const void* object) {
  STAP_PROBE1(markword, park, object);
}
[[gnu::noinline]] void ProbingObserver::on_unpark(const void* object) {
  STAP_PROBE1(markword, unpark, object);
}

[[gnu::noinline]] void ProbingObserver::before_blocking(Blocking& blocking) {
  const auto [object, kind] = blocking.on;
  if (blocking.on.is_idle()) {
    STAP_PROBE2(markword, wait, object, static_cast<int>(kind));
  } else {
    STAP_PROBE2(markword, contended_enter, object, static_cast<int>(kind));
  }
}

[[gnu::noinline]] void ProbingObserver::after_blocking(const Blocking& blocking) {
  const auto [object, kind] = blocking.on;
  if (blocking.on.is_idle()) {
    STAP_PROBE2(markword, wait_end, object, static_cast<int>(kind));
  } else if (blocking.acquired) {
    STAP_PROBE2(markword, acquire, object, static_cast<int>(kind));
  } else {
    STAP_PROBE2(markword, timeout, object, static_cast<int>(kind));
  }
}

}  // namespace mw

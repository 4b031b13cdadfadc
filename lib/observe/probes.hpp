// The USDT probes of markword-probes(7). Each is one no-op instruction until a tracer attaches.
#pragma once

#include "lib/observe/observer.hpp"

namespace mw {

class ProbingObserver final : public Observer {
  void on_revoke(Subject lock, Handshake how) override;
  void on_inflate(const void* object) override;
  void on_deflate(const void* object) override;
  void on_park(const void* object) override;
  void on_unpark(const void* object) override;
  void before_blocking(Blocking& blocking) override;
  void after_blocking(const Blocking& blocking) override;
};

}  // namespace mw

// The command's side of lib/observe/profile/window.hpp.
#pragma once

#include <optional>
#include <string>

#include "tools/markword/dump/runtime.hpp"
#include "tools/markword/owned_descriptor.hpp"

namespace mw::window {

class Lease {
 public:
  // Asks for nothing yet. Throws if the process can have no window.
  Lease(const dump::Process& process, const Descriptor& runtime);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  // Takes a header with no entries.
  void begin(const profile::Header& header, uint64_t bytes);

  // At least once a second. False if the window has closed. Throws if it was refused.
  bool renew();

  // Sends every thread's acquisitions through the meter. A thread may undo that if it races.
  void detour_threads();

  // The process takes each count once, so they are told once, and then only withdrawn.
  using Early = decltype(profile::WindowControl::early);
  void tell_of_early_waiters(const Early& early);
  void forget_early_waiters_but(const Early& remaining);

  // The profile so far, packed. Nothing if no thread has opened the window yet, or it has gone.
  [[nodiscard]] std::optional<std::string> copy() const;

  [[nodiscard]] const profile::Program& program() const { return program_; }

 private:
  template <class T>
  void write(const T* remote, const std::type_identity_t<T>& value);

  [[nodiscard]] std::optional<profile::WindowControl> read_control() const;

  const dump::Process& process_;
  const Descriptor& runtime_;
  OwnedDescriptor memory_;
  profile::WindowControl control_{};  // As it was at first.
  profile::Program program_{};
  Early early_{};
  uint64_t serial_ = 0;
};

}  // namespace mw::window

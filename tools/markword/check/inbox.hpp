// The command's end of the ring that protocol.hpp describes.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "lib/observe/check/protocol.hpp"

namespace mw::checker {

using Clock = std::chrono::steady_clock;

class Inbox {
 public:
  // Makes the file, which goes with this object. Processes stop sending then, or if we die.
  Inbox(std::filesystem::path path, uint64_t process_bytes);
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox();

  // Nothing if the next event is not there yet.
  std::optional<Event> take();

  // From now on, take() gives only what has been sent so far, and waits for no writer.
  void close();

  void announce(uint64_t orders_kept);
  [[nodiscard]] uint32_t unchecked_threads() const;

 private:
  bool gives_up_on_writer();

  std::filesystem::path path_;
  Ring* ring_;
  uint64_t tail_ = 0;
  std::optional<uint64_t> end_;
  std::optional<Clock::time_point> stalled_since_;
};

}  // namespace mw::checker

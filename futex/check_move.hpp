// Each state machine has a table of its legal moves. A build with MW_CHECK_MOVES consults it at
// every move, and stops at one that is not there.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "arch/port.hpp"

namespace mw {

#ifdef MW_CHECK_MOVES
inline constexpr bool kChecksMoves = true;
#else
inline constexpr bool kChecksMoves = false;
#endif

template <class State>
[[gnu::always_inline]] inline void check_move(State from, State to) {
  if constexpr (kChecksMoves) {
    if (!is_legal_move(from, to)) {
      const std::string_view function = __PRETTY_FUNCTION__;
      for (const std::string_view text : {{"markword: illegal move in "}, function, {"\n"}}) {
        system_call(SYS_write, STDERR_FILENO, text.data(), text.size());
      }
      std::abort();
    }
  }
}

}  // namespace mw

#include "arch/port.hpp"

extern "C" long unwatched_call(long number, long a, long b, long c) {
  return mw::system_call(number, a, b, c);
}

// The compiler calls these wherever it likes, and a program may replace libc's with some that take
// locks. So the runtime has its own, which it does not export. Their inputs are short. The accesses
// are volatile, or the compiler would turn each loop back into a call.
#include <cstddef>

namespace {
using Byte = volatile unsigned char;
}

extern "C" {

void* memmove(void* to, const void* from, size_t size) {
  for (size_t step = 0; step < size; ++step) {
    const size_t i = to < from ? step : size - 1 - step;
    static_cast<Byte*>(to)[i] = static_cast<const Byte*>(from)[i];
  }
  return to;
}

[[gnu::alias("memmove")]] void* memcpy(void* to, const void* from, size_t size) noexcept;

void* memset(void* to, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    static_cast<Byte*>(to)[i] = value;
  }
  return to;
}

int memcmp(const void* left, const void* right, size_t size) {
  int difference = 0;
  for (size_t i = 0; i < size && difference == 0; ++i) {
    difference = static_cast<const Byte*>(left)[i] - static_cast<const Byte*>(right)[i];
  }
  return difference;
}

int bcmp(const void* left, const void* right, size_t size) { return memcmp(left, right, size); }

size_t strlen(const char* text) {
  size_t length = 0;
  while (reinterpret_cast<const Byte*>(text)[length] != 0) {
    ++length;
  }
  return length;
}

}  // extern "C"

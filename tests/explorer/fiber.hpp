// A stack, registers and thread-local variables of its own, on the process's one real thread.
#pragma once

#include <csetjmp>
#include <span>
#include <vector>

namespace mw::sim {

// One that is never prepared stands for the real thread.
class Fiber {
 public:
  // The next switch to it calls `entry`, which must not return. Its thread-local variables start as
  // the real thread's were before the first fiber.
  void prepare(std::span<char> stack, void (*entry)());

  // For the fiber that is running. Returns when another switches back to it.
  void switch_to(Fiber& next);

 private:
  [[noreturn]] void resume();

  std::span<char> stack_;
  void (*entry_)() = nullptr;  // Null once it has started.
  std::vector<char> thread_locals_;
  std::jmp_buf registers_;
};

// Where the running fiber's thread-local variables are.
std::span<char> thread_locals();

}  // namespace mw::sim

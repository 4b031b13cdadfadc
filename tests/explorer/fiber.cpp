// A fiber starts by setcontext, and goes on by _longjmp, which makes no system call.
#undef _FORTIFY_SOURCE  // It takes a jump to another stack for a mistake.

#include "tests/explorer/fiber.hpp"

#include <link.h>
#include <ucontext.h>

#include <algorithm>
#include <utility>

namespace mw::sim {

std::span<char> thread_locals() {
  static const std::span<char> block = [] {
    std::span<char> found;
    dl_iterate_phdr(
        [](dl_phdr_info* program, size_t, void* result) {
          for (const auto& header : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
            if (header.p_type == PT_TLS) {
              *static_cast<std::span<char>*>(result) = {static_cast<char*>(program->dlpi_tls_data),
                                                        header.p_memsz};
            }
          }
          return 1;
        },
        &found);
    return found;
  }();
  return block;
}

void Fiber::prepare(std::span<char> stack, void (*entry)()) {
  static const std::vector<char> fresh(thread_locals().begin(), thread_locals().end());
  stack_ = stack;
  entry_ = entry;
  thread_locals_ = fresh;
}

void Fiber::switch_to(Fiber& next) {
  const std::span<char> live = thread_locals();
  thread_locals_.assign(live.begin(), live.end());
  std::ranges::copy(next.thread_locals_, live.begin());
  if (_setjmp(registers_) == 0) {
    next.resume();
  }
}

void Fiber::resume() {
  if (entry_ == nullptr) {
    _longjmp(registers_, 1);
  }
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_.size()};
  makecontext(&context, std::exchange(entry_, nullptr), 0);
  setcontext(&context);
  __builtin_unreachable();
}

}  // namespace mw::sim

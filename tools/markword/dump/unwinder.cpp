#include "tools/markword/dump/unwinder.hpp"

#include <elfutils/libdwfl.h>

#include "tools/markword/dump/own_files.hpp"

namespace mw::dump {
namespace {

constexpr size_t kMostFrames = 256;  // A corrupt stack can be endless.

Stack unwind(Dwfl* dwfl, pid_t tid) {
  const auto visit = [](Dwfl_Frame* frame, void* argument) -> int {
    auto& stack = *static_cast<Stack*>(argument);
    Dwarf_Addr pc = 0;
    bool is_innermost = false;
    stack.truncated = stack.pcs.size() == kMostFrames;
    if (stack.truncated || !dwfl_frame_pc(frame, &pc, &is_innermost)) {
      return DWARF_CB_ABORT;
    }
    stack.pcs.push_back(is_innermost ? pc : pc - 1);
    return DWARF_CB_OK;
  };
  Stack stack;
  dwfl_getthread_frames(dwfl, tid, visit, &stack);
  return stack;
}

// DWARF's number for it on this module's CPU, or -1.
int stack_pointer(Dwfl_Module* module) {
  const auto visit = [](void* found, int number, const char*, const char*, const char* name, int,
                        int) -> int {
    if (std::string_view(name) == "sp" || std::string_view(name) == "rsp") {
      *static_cast<int*>(found) = number;
    }
    return DWARF_CB_OK;
  };
  int number = -1;
  dwfl_module_register_names(module, visit, &number);
  return number;
}

bool set_registers(Dwfl_Thread* thread, void* subject) {
  const Sleeper& registers = static_cast<Unwinder::Subject*>(subject)->registers;
  const int sp = stack_pointer(dwfl_addrmodule(dwfl_thread_dwfl(thread), registers.pc));
  dwfl_thread_state_register_pc(thread, registers.pc);
  return sp < 0 || dwfl_thread_state_registers(thread, sp, 1, &registers.sp);
}

constexpr Dwfl_Thread_Callbacks kFromProc{
    .next_thread = [](Dwfl*, void*, void**) -> pid_t { return 0; },
    .get_thread =
        [](Dwfl*, pid_t, void* subject, void** for_thread) {
          *for_thread = subject;
          return true;
        },
    .memory_read =
        [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word, void* subject) {
          return static_cast<Unwinder::Subject*>(subject)->process.read(address, word,
                                                                        sizeof *word);
        },
    .set_initial_registers = set_registers,
    .detach = nullptr,
    .thread_detach = nullptr,
};

}  // namespace

// If libdw cannot attach, the stacks are empty, and the locks are still worth showing.
Unwinder::Unwinder(const Process& process, std::span<const std::string> debug_dirs)
    : by_ptrace_(symbols_from_own_files(process, debug_dirs)),
      by_proc_(symbols_from_own_files(process, debug_dirs)),
      subject_{process} {
  dwfl_linux_proc_attach(by_ptrace_.dwfl(), process.pid(), /*assume_ptrace_stopped=*/true);
  dwfl_attach_state(by_proc_.dwfl(), nullptr, process.live_thread(), &kFromProc, &subject_);
}

Stack Unwinder::of_stopped(pid_t tid) const { return unwind(by_ptrace_.dwfl(), tid); }

Stack Unwinder::of_sleeper(pid_t tid) {
  const std::optional<Sleeper> before = sleeper(tid);
  if (!before) {
    return {};
  }
  subject_.registers = *before;
  const Stack stack = unwind(by_proc_.dwfl(), tid);
  return sleeper(tid) == before ? stack : Stack{};
}

}  // namespace mw::dump

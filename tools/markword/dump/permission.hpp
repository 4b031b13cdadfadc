// Which of the kernel's rules keeps us from inspecting a process.
#pragma once

#include <sys/types.h>

#include <string>

namespace mw::dump {

// For a thread that we were refused access to: the cause as a clause, and its remedy on a new line.
std::string explain_refusal(pid_t tid);

}  // namespace mw::dump

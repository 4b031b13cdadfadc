// The line that stats=on prints at exit.
#pragma once

namespace mw {

// Many programs close stderr in an exit handler, so this keeps a copy of the descriptor.
void keep_stderr_for_stats();

// For a process that is about to install a filter, after which this cannot be checked.
void check_stderr_for_stats();

void print_stats(const char* obstacle);

}  // namespace mw

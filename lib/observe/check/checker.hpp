// The observer behind `markword check`. It keeps each thread's holds, and tells the command of each
// order that is new. The command does all the reasoning.
#pragma once

namespace mw::checker {

// For start-up, after the recorder. Does nothing unless `markword check` has made the profile.
void observe_for_checker(char* const* environment);

}  // namespace mw::checker

// Describes monitors to the race detector that a program runs under, if there is one.
#pragma once

namespace mw {

// For start-up.
void observe_for_race_detector();

}  // namespace mw

// The end of a long recording, in which the incident is not lost among the days before it.
#pragma once

#include "tools/markword/profile/reader.hpp"

namespace mw::profile {

// Counts the profile's events anew from the end of its timeline, as far as that reaches back. What
// is known only of the whole recording goes: short waits, acquisitions and the kernel's figures.
void keep_last(Profile& profile, uint64_t length_ns);

}  // namespace mw::profile

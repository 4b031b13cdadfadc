// Finds the profile that the environment names, or makes it, and opens the arena on it.
#pragma once

#include <string_view>

namespace mw::profile {

// Takes the values of kVariable and kSizeVariable, and leaves the path in the first. Null, or else
// why not.
const char* open_profile(std::string_view& variable, std::string_view size);

}  // namespace mw::profile

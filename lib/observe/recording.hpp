// Connects the recorder of `markword record` to the events.
#pragma once

namespace mw {

// Takes the value of the recorder's variable.
void observe_for_recorder(const char* variable);

}  // namespace mw

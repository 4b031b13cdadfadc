#include "lib/events.hpp"

#include "lib/thread_record.hpp"

namespace mw::events {

Blocked::Blocked(ThreadRecord& self, const void* object, BlockKind kind)
    : self_(self), outer_(self.blocker) {
  self.blocker = {object, kind};
}

void Blocked::finish() { self_.blocker = outer_; }

}  // namespace mw::events

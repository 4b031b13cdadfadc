#include "tools/markword/profile/excerpt.hpp"

namespace mw::profile {
namespace {

uint64_t start_of_last(const Profile& profile, uint64_t length_ns) {
  const uint64_t duration_ns = profile.duration_ns();
  const uint64_t start_ns =
      profile.header.start_ns + duration_ns - std::min(duration_ns, length_ns);
  const bool has_lost_spans = profile.header.dropped.spans != 0 && !profile.spans.empty();
  return std::max(start_ns, has_lost_spans ? profile.end_of(profile.spans.front()) : 0);
}

}  // namespace

void keep_last(Profile& profile, uint64_t length_ns) {
  const uint64_t start_ns = start_of_last(profile, length_ns);
  std::erase_if(profile.spans,
                [&](const SpanEntry& span) { return profile.end_of(span) < start_ns; });
  std::map<Ref, Sums> sums;
  for (SpanEntry& span : profile.spans) {
    if (span.start_ns < start_ns) {
      span.duration_ns = profile.end_of(span) - start_ns;
      span.start_ns = start_ns;
    }
    add(sums[span.tally], {1, span.duration_ns, span.duration_ns});
  }
  for (auto& [ref, tally] : profile.tallies) {
    tally.sums = sums.contains(ref) ? sums.at(ref) : Sums{};
  }
  profile.tallies.erase_if([](const TallyEntry& tally) { return tally.sums.count == 0; });
  profile.untallied.clear();
  for (auto& [ref, lock] : profile.locks) {
    lock.acquisitions = 0;
  }
  for (auto& [ref, thread] : profile.threads) {
    thread.schedule.reset();
  }
  profile.header.start_ns = start_ns;
  profile.is_excerpt = true;
}

}  // namespace mw::profile

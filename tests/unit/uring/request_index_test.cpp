// The index of requests, against std::multimap, which also keeps equal keys in order.
#include "lib/uring/request_index.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <vector>

namespace mw {
namespace {

using Entry = RequestIndex::Entry;

// The index never looks at a request.
Request* request_of(Entry& entry) { return reinterpret_cast<Request*>(&entry); }

std::vector<Entry> make_entries(size_t count) {
  std::vector<Entry> entries(count);
  for (Entry& entry : entries) {
    entry.request = request_of(entry);
  }
  return entries;
}

TEST(RequestIndex, AgreesWithAMultimap) {
  constexpr uint64_t kKeys = 12;
  std::vector<Entry> entries = make_entries(100);
  RequestIndex index;
  std::multimap<uint64_t, Entry*> expected;
  std::minstd_rand random(testing::UnitTest::GetInstance()->random_seed());
  for (int step = 0; step < 20'000; ++step) {
    Entry& entry = entries[random() % entries.size()];
    const uint64_t key = random() % kKeys;
    if (random() % 2 == 0) {
      std::erase_if(expected, [&](const auto& item) { return item.second == &entry; });
      index.erase(entry);
    } else {
      if (!entry.is_listed()) {
        expected.emplace(key, &entry);
      }
      index.insert(entry, key);
    }
    ASSERT_EQ(index.first(), expected.empty() ? nullptr : expected.begin()->second);
    ASSERT_EQ(index.first_with(key),
              expected.contains(key) ? request_of(*expected.lower_bound(key)->second) : nullptr);
  }
}

// A tree that had become a list would overflow the stack, or take hours.
TEST(RequestIndex, StaysShallowWhenKeysComeInOrder) {
  std::vector<Entry> entries = make_entries(500'000);
  RequestIndex index;
  for (size_t i = 0; i < entries.size(); ++i) {
    index.insert(entries[i], i);
  }
  for (Entry& entry : entries) {
    ASSERT_EQ(index.first(), &entry);
    index.erase(entry);
  }
  EXPECT_TRUE(index.empty());
}

}  // namespace
}  // namespace mw

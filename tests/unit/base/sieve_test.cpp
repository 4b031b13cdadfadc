#include "lib/base/sieve.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <set>
#include <vector>

namespace mw {
namespace {

// Each item is its own handle.
struct Numbers {
  explicit Numbers(Handle count) : items(count) { std::iota(items.begin(), items.end(), 1); }

  [[nodiscard]] Handle last_handle() const { return items.size(); }
  [[nodiscard]] const Handle* find(Handle handle) const {
    return handle - 1 < items.size() ? &items[handle - 1] : nullptr;
  }

  std::vector<Handle> items;
};

std::multiset<Handle> sifted(const Numbers& table, std::initializer_list<Handle> members) {
  uint64_t bits = 0;
  for (const Handle member : members) {
    add_to_sieve(bits, Sieve::bits_of(member));
  }
  std::multiset<Handle> visited;
  Sieve(bits).for_each(table, [&](Handle handle) { visited.insert(handle); });
  return visited;
}

TEST(Sieves, VisitEveryMemberOnceAndFewOthers) {
  const Numbers table(3 * 8192);
  EXPECT_TRUE(sifted(table, {}).empty());
  for (const Handle member : table.items) {
    const Handle other = member * 7 % table.last_handle() + 1;
    const auto visited = sifted(table, {member, other});
    ASSERT_EQ(visited.count(member), 1) << member;
    ASSERT_EQ(visited.count(other), 1) << other;
    ASSERT_LE(visited.size(), 3 * 2 * 2 * 2);
  }
}

}  // namespace
}  // namespace mw

// Options, counters and the version.
#include "lib/base/option_table.hpp"
#include "tests/unit/fixture.hpp"

namespace mw::test {
namespace {

TEST(Options, EachReadsBackInAFormThatCanBeSet) {
  for (const OptionSpec& spec : kOptions) {
    const std::string name(spec.name);
    const std::string value = option(name.c_str());
    EXPECT_EQ(mw_set_option(name.c_str(), value.c_str()), spec.is_fixed ? EPERM : 0) << name;
    EXPECT_EQ(option(name.c_str()), value);
  }
}

TEST(Options, ThoseFixedAtStartUpDoNotChange) {
  EXPECT_EQ(mw_set_option("locks", "glibc"), EPERM);
  EXPECT_EQ(mw_set_option("only", "server"), EPERM);
  EXPECT_EQ(option("locks"), "markword");
  EXPECT_EQ(option("only"), "all");
}

TEST(Options, AreReadAsPeopleTypeThem) {
  const std::array<std::array<const char*, 3>, 6> cases{{
      {"spin", " OFF ", "off"},
      {"Deflate", "0", "off"},
      {"bias-after", " 012\n", "12"},
      {"revocation", "Fence", "fence"},
      {"signal", "usr2", "SIGUSR2"},
      {"signal", "40", "40"},
  }};
  for (const auto& [name, typed, meant] : cases) {
    const ScopedOption scoped(name, typed);
    EXPECT_EQ(option(name), meant);
  }
}

TEST(Options, ABadValueIsRefusedAndChangesNothing) {
  const std::array<std::array<const char*, 2>, 8> cases{{
      {"bias", ""},
      {"bias", "2"},
      {"bias", nullptr},
      {"bias_after", "-1"},
      {"bias_after", "4294967297"},
      {"bias_after", "12x"},
      {"qmode", "5"},
      {"signal", "9"},
  }};
  for (const auto& [name, value] : cases) {
    const std::string before = option(name);
    EXPECT_EQ(mw_set_option(name, value), EINVAL) << name;
    EXPECT_EQ(option(name), before);
  }
}

TEST(Options, AnUnknownNameIsRefused) {
  std::array<char, 8> text{};
  uint64_t count = 0;
  for (const char* name : std::array<const char*, 3>{"bia", "", nullptr}) {
    EXPECT_EQ(mw_set_option(name, "on"), EINVAL);
    EXPECT_EQ(mw_get_option(name, text.data(), text.size()), EINVAL);
    EXPECT_EQ(mw_get_counter(name, &count), EINVAL);
  }
}

TEST(Options, AValueThatDoesNotFitIsNotWrittenPastTheBuffer) {
  const ScopedOption streak("bias_after", "1234");
  std::string text = "......";
  EXPECT_EQ(mw_get_option("bias_after", text.data(), 0), ERANGE);
  EXPECT_EQ(mw_get_option("bias_after", text.data(), 4), ERANGE);
  EXPECT_EQ(text[4], '.');
  EXPECT_EQ(mw_get_option("bias_after", text.data(), 5), 0);
  EXPECT_STREQ(text.c_str(), "1234");
}

TEST(Counters, NothingIsLeftToGlibcWithoutThePreload) { EXPECT_EQ(counter("left_to_glibc"), 0); }

TEST(Version, IsTheHeaders) {
  EXPECT_EQ(mw_version(), std::to_string(MW_VERSION_MAJOR) + "." +
                              std::to_string(MW_VERSION_MINOR) + "." +
                              std::to_string(MW_VERSION_PATCH));
}

}  // namespace
}  // namespace mw::test

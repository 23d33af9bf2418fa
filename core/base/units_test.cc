#include "core/base/units.h"

#include <limits>

#include "gtest/gtest.h"

namespace berth {
namespace {

using std::chrono::milliseconds;

TEST(Units, ParsesSizes) {
  for (const auto& [text, bytes] : {std::pair<const char*, int64_t>{"0", 0},
                                    {"5484118016", 5484118016},
                                    {"6GiB", 6 * kGiB},
                                    {" 6 GB ", 6'000'000'000},
                                    {"1.5mib", 3 * kMiB / 2},
                                    {"4.1 GB", 4'100'000'000}}) {
    EXPECT_EQ(ParseSize(text).value_or(-1), bytes) << text;
  }
  for (const char* text : {"", "GiB", "-1", "6G", "1e9", "1.2.3", "6 GiB 2", "nan", "9999 TiB"}) {
    EXPECT_FALSE(ParseSize(text).ok()) << text;
  }
}

TEST(Units, ParsesDurations) {
  for (const auto& [text, count] : {std::pair<const char*, int64_t>{"0", 0},
                                    {"250ms", 250},
                                    {"0.1ms", 1},
                                    {"2 s", 2000},
                                    {"1h30m", 5'400'000},
                                    {"1.5d", 129'600'000}}) {
    EXPECT_EQ(ParseDuration(text).value_or(milliseconds(-1)), milliseconds(count)) << text;
  }
  for (const char* text : {"", "5", "s", "-1s", "1h30", "1 week", "99999d"}) {
    EXPECT_FALSE(ParseDuration(text).ok()) << text;
  }
}

TEST(Units, Formats) {
  EXPECT_EQ(FormatBytes(1023), "1023 B");
  EXPECT_EQ(FormatBytes(kMiB - 1), "1.00 MiB");
  EXPECT_EQ(FormatBytes(std::numeric_limits<int64_t>::max()), "8.00 EiB");
  EXPECT_EQ(FormatExactBytes(813400064), "775.72 MiB (813,400,064 bytes)");
  EXPECT_EQ(FormatExactBytes(1000), "1,000 bytes");
  EXPECT_EQ(FormatCount(-123456), "-123,456");
}

}  // namespace
}  // namespace berth

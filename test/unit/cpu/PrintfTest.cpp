#include "runtime/abi/Unit.h"

#include <gtest/gtest.h>

namespace {

/// `values` is a structure, since a kernel packs its arguments like one.
template <class Values> std::string printed(const char *format, const Values &values, int count) {
  testing::internal::CaptureStdout();
  EXPECT_EQ(memcuda_v1_printf(format, reinterpret_cast<const std::byte *>(&values)), count);
  return testing::internal::GetCapturedStdout();
}

TEST(Printf, ReadsEachValueAtItsAlignment) {
  struct {
    int small = -3;
    double real = 2.5;
    int letter = 'x';
    const char *text = "text";
    int byte = 0x1ff;
    size_t large = size_t{1} << 40;
  } values;
  EXPECT_EQ(printed("%+d %.2Lf %c [%-5s] %hhx %zu 100%%\n", values, 6),
            "-3 2.50 x [text ] ff 1099511627776 100%\n");
}

TEST(Printf, TakesWidthsFromArguments) {
  struct {
    int width = -6;
    int precision = 1;
    double first = 0.25;
    int noPrecision = -1;
    double second = 0.5;
  } values;
  EXPECT_EQ(printed("%*.*f|%.*f", values, 5), "0.2   |0.500000");
}

TEST(Printf, SurvivesBadFormats) {
  const char *null = nullptr;
  EXPECT_EQ(printed("%s %n %y %5", null, 1), "(null) %n %y %5");
  EXPECT_EQ(memcuda_v1_printf(nullptr, nullptr), -1);
}

} // namespace

// Numbers as memcuda-plan shows them.
#pragma once

#include <string>

namespace memcuda::plan {

/// With four digits, which tell schedules apart: "12.35 ms".
std::string durationText(double seconds);

/// "1 task", "2 tasks".
std::string countText(size_t count, const std::string &noun);

std::string fixedText(double number, int decimals);

/// How much longer `seconds` is than `reference`: "+3.2%".
std::string excessText(double seconds, double reference);

} // namespace memcuda::plan

// The files that a command line names. "-" is standard input or output.
#pragma once

#include "tool/plan/JsonFile.h"

#include <functional>
#include <iosfwd>

namespace memcuda::plan {

JsonFile loadJson(const std::string &path);

void writeChart(const std::string &path, std::ostream &standardOutput,
                const std::function<void(std::ostream &)> &draw);

} // namespace memcuda::plan

// Text in columns.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace memcuda::plan {

/// The first row has all the columns.
using Table = std::vector<std::vector<std::string>>;

/// After an empty line.
void print(std::ostream &out, const Table &table);

} // namespace memcuda::plan

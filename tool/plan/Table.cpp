#include "tool/plan/Table.h"

#include <algorithm>
#include <iomanip>
#include <ostream>

namespace memcuda::plan {

void print(std::ostream &out, const Table &table) {
  std::vector<size_t> widths(table.front().size());
  for (const auto &cells : table)
    for (size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::max(widths[column], cells[column].size());
  out << '\n' << std::left;
  for (const auto &cells : table) {
    for (size_t column = 0; column + 1 < cells.size(); ++column)
      out << std::setw(static_cast<int>(widths[column]) + 2) << cells[column];
    out << cells.back() << '\n';
  }
}

} // namespace memcuda::plan

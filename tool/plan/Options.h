// The command line of one mode. Mistakes in it are thrown as std::invalid_argument.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memcuda::plan {

/// Without the command's name.
using Arguments = std::span<const std::string_view>;

class Options {
public:
  using Names = std::initializer_list<std::string_view>;

  /// A value follows its option after '=' or as the next argument. Flags have none.
  Options(Arguments arguments, Names withValues, Names flags = {});

  bool has(std::string_view name) const { return values.contains(name); }
  std::optional<std::string> text(std::string_view name) const;
  uint64_t number(std::string_view name, uint64_t fallback, uint64_t least, uint64_t most) const;

  /// The arguments that are no options.
  std::vector<std::string> files;

private:
  std::map<std::string_view, std::string_view> values;
};

} // namespace memcuda::plan

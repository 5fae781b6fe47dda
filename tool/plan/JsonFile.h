// JSON that remembers where each value stood, so that a mistake is named with its place.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace memcuda::plan {

/// Its message starts with the file, the line and the column.
class InputError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct JsonValue {
  enum class Kind { Null, Boolean, Number, String, List, Object };

  const JsonValue *find(std::string_view wantedKey) const;

  Kind kind = Kind::Null;
  size_t offset = 0;
  bool isTrue = false;
  double number = 0;
  std::string text;
  std::vector<JsonValue> items;
  /// Of an object's item.
  std::string key;
  size_t keyOffset = 0;
};

/// Throws InputError if the text is not JSON, or if an object has a key twice.
class JsonFile {
public:
  JsonFile(std::string name, std::string text);

  const JsonValue &root() const { return rootValue; }
  /// "plan.json:3:14".
  std::string place(size_t offset) const;
  [[noreturn]] void fail(size_t offset, const std::string &message) const;

private:
  std::string name;
  std::string text;
  JsonValue rootValue;
};

/// In single quotes, on one line.
std::string inQuotes(std::string_view text);

} // namespace memcuda::plan

#include "tool/plan/JsonFile.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>
#include <sstream>

namespace memcuda::plan {
namespace {

using Kind = JsonValue::Kind;

/// The library tells no positions, but it reads no further than it must.
class TreeBuilder final : public nlohmann::json::json_sax_t {
public:
  TreeBuilder(const JsonFile &file, const std::string &text)
      : file(file), text(text), input(text) {}

  JsonValue build() {
    nlohmann::json::sax_parse(input, this);
    if (const size_t zero = text.find('\0'); zero != std::string::npos)
      file.fail(zero, "this is not JSON: it has a zero byte");
    return std::move(root);
  }

  bool null() override { return add({Kind::Null}); }
  bool boolean(bool value) override { return add({.kind = Kind::Boolean, .isTrue = value}); }
  bool number_integer(number_integer_t value) override { return addNumber(value); }
  bool number_unsigned(number_unsigned_t value) override { return addNumber(value); }
  bool number_float(double value, const std::string & /*text*/) override {
    return addNumber(value);
  }
  bool string(std::string &value) override { return add({.kind = Kind::String, .text = value}); }
  bool binary(binary_t & /*value*/) override { return false; }
  bool start_object(size_t /*items*/) override { return add({Kind::Object}); }
  bool start_array(size_t /*items*/) override { return add({Kind::List}); }
  bool end_array() override { return close(); }

  bool end_object() override {
    std::set<std::string_view> keys;
    for (const JsonValue &item : open.back()->items)
      if (!keys.insert(item.key).second)
        file.fail(item.keyOffset, "the key " + inQuotes(item.key) + " is given twice");
    return close();
  }

  bool key(std::string &value) override {
    nextKey = value;
    nextKeyOffset = takeToken();
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string & /*token*/,
                   const nlohmann::json::exception &error) override {
    // The library's own words follow its code and its idea of the place.
    std::string reason = error.what();
    const size_t dash = reason.find(" - ");
    reason.erase(0, dash != std::string::npos ? dash + 3 : reason.find("] ") + 2);
    file.fail(takeToken(), "this is not JSON: " + reason.substr(0, reason.find("; last read")));
  }

private:
  /// Returns where the token that was just read starts.
  size_t takeToken() {
    const size_t start = std::min(text.find_first_not_of(" \t\r\n,:", tokenEnd), text.size());
    tokenEnd = input.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    return std::min(start, tokenEnd);
  }

  bool addNumber(double number) { return add({.kind = Kind::Number, .number = number}); }

  bool add(JsonValue value) {
    constexpr size_t deepest = 32;
    value.offset = takeToken();
    value.key = std::move(nextKey);
    value.keyOffset = nextKeyOffset;
    nextKey.clear();
    if (open.size() == deepest)
      file.fail(value.offset, "this is nested too deeply");
    JsonValue &added = open.empty() ? root : open.back()->items.emplace_back();
    added = std::move(value);
    if (added.kind == Kind::List || added.kind == Kind::Object)
      open.push_back(&added);
    return true;
  }

  bool close() {
    takeToken();
    open.pop_back();
    return true;
  }

  const JsonFile &file;
  const std::string &text;
  std::istringstream input;
  size_t tokenEnd = 0;
  JsonValue root;
  std::vector<JsonValue *> open;
  std::string nextKey;
  size_t nextKeyOffset = 0;
};

} // namespace

const JsonValue *JsonValue::find(std::string_view wantedKey) const {
  const auto item = std::ranges::find(items, wantedKey, &JsonValue::key);
  return item == items.end() ? nullptr : &*item;
}

JsonFile::JsonFile(std::string name, std::string text)
    : name(std::move(name)), text(std::move(text)) {
  constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
  if (this->text.starts_with(byteOrderMark))
    this->text.erase(0, byteOrderMark.size());
  if (this->text.starts_with("\xff\xfe") || this->text.starts_with("\xfe\xff"))
    fail(0, "the file is in UTF-16; save it as UTF-8");
  rootValue = TreeBuilder(*this, this->text).build();
}

std::string JsonFile::place(size_t offset) const {
  size_t line = 1;
  size_t column = 1;
  for (const char byte : std::string_view(text).substr(0, offset)) {
    const bool continuesCharacter = (byte & 0xc0) == 0x80;
    line += byte == '\n' ? 1 : 0;
    column = byte == '\n' ? 1 : column + (continuesCharacter ? 0 : 1);
  }
  return name + ":" + std::to_string(line) + ":" + std::to_string(column);
}

void JsonFile::fail(size_t offset, const std::string &message) const {
  throw InputError(place(offset) + ": error: " + message);
}

std::string inQuotes(std::string_view text) {
  std::string result = "'" + std::string(text) + "'";
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' '; }, '?');
  return result;
}

} // namespace memcuda::plan

#include "tool/plan/Fields.h"

#include "tool/plan/Figures.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace memcuda::plan {

using Kind = JsonValue::Kind;

Field Field::about(std::string newSubject) const {
  Field field = *this;
  field.subject = std::move(newSubject);
  return field;
}

void Field::fail(const std::string &message) const {
  file->fail(offset, subject.empty() ? message : subject + ": " + message);
}

Field Field::child(const JsonValue *item, std::string childLabel) const {
  Field field = *this;
  field.value = item;
  field.offset = item != nullptr ? item->offset : offset;
  field.label = std::move(childLabel);
  return field;
}

void Field::expect(Kind kind, std::string_view description) const {
  constexpr std::array kindNames = {"null",     "true or false", "a number",
                                    "a string", "a list",        "an object"};
  if (value == nullptr)
    fail(label + " is missing");
  if (value->kind != kind)
    fail(label + " must be " + std::string(description) + ", not " +
         kindNames[static_cast<size_t>(value->kind)]);
}

void Field::allowKeys(std::initializer_list<std::string_view> keys) const {
  expect(Kind::Object, "an object");
  for (const JsonValue &item : value->items) {
    if (std::ranges::find(keys, item.key) != keys.end())
      continue;
    std::string known;
    for (const std::string_view key : keys)
      known.append(known.empty() ? "" : ", ").append(key);
    Field key = *this;
    key.offset = item.keyOffset;
    key.fail("unknown key " + inQuotes(item.key) + "; the keys here are " + known);
  }
}

Field Field::operator[](std::string_view key) const {
  expect(Kind::Object, "an object");
  return child(value->find(key), inQuotes(key));
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  if (value == nullptr)
    return fields;
  expect(Kind::List, "a list");
  fields.reserve(value->items.size());
  for (const JsonValue &item : value->items)
    fields.push_back(child(&item, "an item of " + label));
  return fields;
}

std::vector<std::pair<Field, Field>> Field::members() const {
  expect(Kind::Object, "an object");
  std::vector<std::pair<Field, Field>> fields;
  for (const JsonValue &item : value->items) {
    const Field member = child(&item, label + " for " + inQuotes(item.key));
    Field &key = fields.emplace_back(member, member).first;
    key.isKey = true;
    key.offset = item.keyOffset;
  }
  return fields;
}

const std::string &Field::name() const {
  if (isKey)
    return value->key;
  expect(Kind::String, "a name");
  if (value->text.empty())
    fail(label + " is empty");
  return value->text;
}

int64_t Field::wholeNumber(int64_t least, int64_t most) const {
  expect(Kind::Number, "a whole number");
  if (value->number < least || value->number > most || value->number != std::floor(value->number))
    fail(label + " must be a whole number from " + std::to_string(least) + " to " +
         std::to_string(most));
  return static_cast<int64_t>(value->number);
}

double Field::number(double least, double most) const {
  expect(Kind::Number, "a number");
  if (value->number < least || value->number > most)
    fail(label + " must be from " + fixedText(least, 0) + " to " + fixedText(most, 0));
  return value->number;
}

bool Field::flag() const {
  if (value == nullptr)
    return false;
  expect(Kind::Boolean, "true or false");
  return value->isTrue;
}

double Field::quantity(std::span<const Unit> units, double most,
                       std::string_view description) const {
  double number = 0;
  if (is(Kind::String)) {
    const char *end = std::to_address(value->text.end());
    const auto [stop, error] = std::from_chars(value->text.data(), end, number);
    std::string_view symbol(stop, end);
    symbol.remove_prefix(symbol.starts_with(' ') ? 1 : 0);
    const auto unit = std::ranges::find(units, symbol, &Unit::symbol);
    if (error != std::errc() || std::isnan(number) || unit == units.end())
      fail(label + " must be " + std::string(description) + ", not " + inQuotes(value->text));
    number *= unit->factor;
  } else {
    expect(Kind::Number, description);
    number = value->number;
  }
  if (number < 0)
    fail(label + " is negative");
  if (number > most)
    fail(label + " is too large");
  return std::abs(number);
}

double Field::seconds() const {
  static constexpr std::array<Unit, 5> units = {
      {{"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6}, {"ns", 1e-9}}};
  return quantity(units, 1e15, R"(a time in seconds, or such as "2.5 ms")");
}

double Field::bytes() const {
  static constexpr std::array<Unit, 9> units = {{{"B", 1},
                                                 {"kB", 1e3},
                                                 {"MB", 1e6},
                                                 {"GB", 1e9},
                                                 {"TB", 1e12},
                                                 {"KiB", 0x1p10},
                                                 {"MiB", 0x1p20},
                                                 {"GiB", 0x1p30},
                                                 {"TiB", 0x1p40}}};
  return quantity(units, 0x1p62, R"(a size in bytes, or such as "64 MiB")");
}

double Field::rateOr(double fallback) const {
  const double rate = value != nullptr ? bytes() : fallback;
  if (rate < 1)
    fail(label + " must be at least 1");
  return rate;
}

uint32_t Declarations::declare(const std::string &name, const Field &place) {
  const auto [entry, isNew] = indices.emplace(name, size());
  if (!isNew)
    place.fail("there is already a " + kind + " " + inQuotes(name) + ", at " +
               fields[entry->second].place());
  fields.push_back(place);
  return entry->second;
}

Field Declarations::declareObject(const Field &object) {
  const Field name = object["name"].about("");
  if (!name)
    name.fail("this " + kind + " has no 'name'");
  declare(name);
  return object.about(kind + " " + inQuotes(name.name()));
}

std::optional<uint32_t> Declarations::find(const std::string &name) const {
  const auto entry = indices.find(name);
  return entry == indices.end() ? std::nullopt : std::optional(entry->second);
}

uint32_t Declarations::indexOf(const Field &name) const {
  const auto index = find(name.name());
  if (!index)
    name.fail("unknown " + kind + " " + inQuotes(name.name()));
  return *index;
}

std::vector<std::string> Declarations::names() const {
  std::vector<std::string> names(size());
  for (const auto &[name, index] : indices)
    names[index] = name;
  return names;
}

} // namespace memcuda::plan

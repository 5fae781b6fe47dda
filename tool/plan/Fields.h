// Typed access to a JSON file. Whatever does not fit is an InputError that says where it is, and
// what it belongs to.
#pragma once

#include "tool/plan/JsonFile.h"

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <unordered_map>

namespace memcuda::plan {

/// A value, or the lack of one.
class Field {
public:
  explicit Field(const JsonFile &file, std::string label = "the plan")
      : file(&file), value(&file.root()), label(std::move(label)) {}

  explicit operator bool() const { return value != nullptr; }
  bool is(JsonValue::Kind kind) const { return value != nullptr && value->kind == kind; }

  /// Later messages start with the subject, such as "task 'a'".
  Field about(std::string newSubject) const;
  [[noreturn]] void fail(const std::string &message) const;
  std::string place() const { return file->place(offset); }

  /// Fails unless this is an object that has no other keys.
  void allowKeys(std::initializer_list<std::string_view> keys) const;
  Field operator[](std::string_view key) const;
  /// Of a list. None if it is missing.
  std::vector<Field> items() const;
  /// Of an object: each key as a string, with its value.
  std::vector<std::pair<Field, Field>> members() const;

  // All of these fail if the value is missing.
  const std::string &name() const;
  int64_t wholeNumber(int64_t least, int64_t most) const;
  double number(double least, double most) const;
  /// A number, or a string such as "2.5 ms".
  double seconds() const;
  /// A number, or a string such as "64 MiB".
  double bytes() const;

  /// False if it is missing.
  bool flag() const;
  double secondsOr(double fallback) const { return value != nullptr ? seconds() : fallback; }
  /// Bytes a second, at least one.
  double rateOr(double fallback) const;

private:
  struct Unit {
    std::string_view symbol;
    double factor;
  };

  Field child(const JsonValue *item, std::string childLabel) const;
  void expect(JsonValue::Kind kind, std::string_view description) const;
  double quantity(std::span<const Unit> units, double most, std::string_view description) const;

  const JsonFile *file;
  const JsonValue *value;
  /// Where a value is missing, that of its object.
  size_t offset = value->offset;
  bool isKey = false;
  std::string label;
  std::string subject;
};

/// The names of one kind of thing, numbered as they are declared.
class Declarations {
public:
  explicit Declarations(std::string kind) : kind(std::move(kind)) {}

  /// Fails if the name is taken.
  uint32_t declare(const Field &name) { return declare(name.name(), name); }
  /// The same for a name that the file implies at that place.
  uint32_t declare(const std::string &name, const Field &place);
  /// Fails if the name is unknown.
  uint32_t indexOf(const Field &name) const;
  std::optional<uint32_t> find(const std::string &name) const;

  /// Declares an object by its "name". Messages about the result start with that.
  Field declareObject(const Field &object);

  const Field &declaration(uint32_t index) const { return fields[index]; }
  uint32_t size() const { return fields.size(); }
  std::vector<std::string> names() const;

private:
  std::string kind;
  std::vector<Field> fields;
  std::unordered_map<std::string, uint32_t> indices;
};

} // namespace memcuda::plan

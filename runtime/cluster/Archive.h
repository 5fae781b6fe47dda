// Turns values into bytes and back. Both ends are the same binary, and nothing is stored.
#pragma once

#include <cassert>
#include <cstring>
#include <string>
#include <tuple>
#include <variant>

namespace memcuda::cluster {

/// A value is trivially copyable, or a string or a vector, or has `fields()`, which ties its
/// members.
template <class Archive, class T> void walk(Archive &archive, T &value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    archive.copy(&value, sizeof value);
  } else if constexpr (requires { value.fields(); }) {
    std::apply([&](auto &...field) { (walk(archive, field), ...); }, value.fields());
  } else {
    size_t count = value.size();
    walk(archive, count);
    value.resize(count);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>)
      archive.copy(value.data(), count * sizeof(typename T::value_type));
    else
      for (auto &element : value)
        walk(archive, element);
  }
}

struct Encoder {
  void copy(const void *from, size_t count) {
    bytes.append(static_cast<const char *>(from), count);
  }

  std::string bytes;
};

struct Decoder {
  void copy(void *to, size_t count) {
    assert(count <= rest.size());
    rest.remove_prefix(rest.copy(static_cast<char *>(to), count));
  }

  std::string_view rest;
};

template <class... Kinds> std::string encode(std::variant<Kinds...> value) {
  Encoder encoder;
  auto kind = static_cast<uint8_t>(value.index());
  walk(encoder, kind);
  std::visit([&](auto &each) { walk(encoder, each); }, value);
  return std::move(encoder.bytes);
}

template <class... Kinds> void decode(std::string_view bytes, std::variant<Kinds...> &value) {
  Decoder decoder = {.rest = bytes};
  uint8_t kind = 0;
  walk(decoder, kind);
  uint8_t index = 0;
  ((kind == index++ ? walk(decoder, value.template emplace<Kinds>()) : void()), ...);
}

} // namespace memcuda::cluster

// The forms in which rewritten source makes the calls of unasked.h.
//
// A function whose name ends in "ing" announces an access to its operand and returns the operand,
// so that `a[i] = b[j]` can become `writing(a[i]) = reading(b[j])`.
#pragma once
#pragma GCC system_header

#include <memcuda/unasked.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

namespace memcuda {
namespace abi {
inline namespace v1 {

/// Holds a Stay or a Pause that may end before its block does.
template <class Held> class Scope {
public:
  template <class... Arguments>
  explicit Scope(const Arguments &...arguments) : held(arguments...), open(true) {}
  ~Scope() noexcept(false) { end(); }
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;

  Held *operator->() { return &held; }
  void end() {
    if (!open)
      return;
    open = false;
    held.~Held();
  }

private:
  union {
    Held held;
  };
  bool open;
};

namespace detail {

/// Only this kind of cast takes `__restrict__` away.
template <class Object> const volatile void *untyped(Object *address) {
  return (const volatile void *)address;
}

template <class Element> Element *addressIn(Element *pointer) { return pointer; }
/// For iterators and smart pointers.
template <class Pointer> auto addressIn(const Pointer &pointer) -> decltype(pointer.operator->()) {
  return pointer.operator->();
}

template <class Element> Element *elementsOf(Element *pointer, int) { return pointer; }
template <class Container>
auto elementsOf(Container &container, int) -> decltype(container.data()) {
  return container.data();
}
template <class Pointer> auto elementsOf(const Pointer &pointer, long) -> decltype(pointer.get()) {
  return pointer.get();
}

/// Unlike its extent, a container's storage includes what is only reserved.
template <class Container> Extent storageOf(Container &container) {
  Size elements = container.capacity() + detail::terminators(container, 0);
  return {container.data(), elements * sizeof *container.data()};
}

inline void willWrite(Extent extent) { hostWillWrite(extent.begin, extent.bytes); }

template <class Pointer> Extent blockAround(const volatile void *pointer) {
  return heapBlockAround(detail::untyped(*static_cast<Pointer *>(const_cast<void *>(pointer))));
}

} // namespace detail

// Single objects.

template <class Object> Object &&reading(Object &&object) {
  hostWillRead(detail::untyped(__builtin_addressof(object)), sizeof object);
  return static_cast<Object &&>(object);
}
template <class Object> Object &&writing(Object &&object) {
  hostWillWrite(detail::untyped(__builtin_addressof(object)), sizeof object);
  return static_cast<Object &&>(object);
}
template <class Pointer> Pointer &&readingAt(Pointer &&pointer) {
  hostWillRead(detail::untyped(detail::addressIn(pointer)), sizeof *pointer);
  return static_cast<Pointer &&>(pointer);
}
template <class Pointer> Pointer &&writingAt(Pointer &&pointer) {
  hostWillWrite(detail::untyped(detail::addressIn(pointer)), sizeof *pointer);
  return static_cast<Pointer &&>(pointer);
}

/// A string that ends with a zero. It is fetched piece by piece, until that has come.
template <class Character> Character *readingText(Character *text) {
  const Size piece = 1024;
  for (Size at = 0; text; ++at) {
    if (at % piece == 0)
      hostWillRead(text + at, piece * sizeof *text);
    if (!text[at])
      break;
  }
  return text;
}

// Arrays and containers.

template <class Whole> Whole &&readingAll(Whole &&whole) {
  Extent extent = detail::extentOf(whole, 0);
  hostWillRead(extent.begin, extent.bytes);
  return static_cast<Whole &&>(whole);
}
template <class Whole> Whole &&writingAll(Whole &&whole) {
  detail::willWrite(detail::extentOf(whole, 0));
  return static_cast<Whole &&>(whole);
}

/// Announces a container's storage when the full expression ends, by when it may be other storage.
struct NewStorage {
  ~NewStorage() noexcept(false) {
    if (owner.object)
      detail::willWrite(owner.measure(owner.object));
  }

  Owner owner;
};

/// For a call that may free the container's storage, and fill another.
template <class Container>
Container &&resizing(Container &&container, NewStorage &&afterwards = NewStorage()) {
  detail::willWrite(detail::storageOf(container));
  afterwards.owner = abi::ownerOf(container);
  return static_cast<Container &&>(container);
}

/// The same, for a `value` whose evaluation launches.
template <class Container, class Value>
Value appending(Container &container, Value value, NewStorage &&afterwards = NewStorage()) {
  abi::resizing(container, static_cast<NewStorage &&>(afterwards));
  return value;
}

/// For a call that frees the container's storage, and gives it another container's.
template <class Container> Container &&releasing(Container &&container) {
  detail::willWrite(detail::storageOf(container));
  return static_cast<Container &&>(container);
}

/// Follows the declaration of a container, and so ends just before it.
template <class Container> class Lifetime {
public:
  /// The storage is `filled` unless it was another's. The elements `die` with the container unless
  /// it may be returned.
  Lifetime(Container &container, bool filled, bool die) : container(container), die(die) {
    if (filled)
      detail::willWrite(detail::storageOf(container));
  }
  ~Lifetime() noexcept(false) {
    Extent storage = detail::storageOf(container);
    (die ? hostWillDiscard : hostWillWrite)(storage.begin, storage.bytes);
  }
  Lifetime(const Lifetime &) = delete;
  Lifetime &operator=(const Lifetime &) = delete;

private:
  Container &container;
  bool die;
};

/// Follows the declaration of a local that may be the caller's object. The caller finds it at home.
class Returned {
public:
  template <class Object>
  explicit Returned(Object &object) : begin(__builtin_addressof(object)), bytes(sizeof object) {}
  ~Returned() noexcept(false) { hostWillWrite(begin, bytes); }
  Returned(const Returned &) = delete;
  Returned &operator=(const Returned &) = delete;

private:
  const volatile void *begin;
  Size bytes;
};

/// The range of a loop that launches, whose variable is a copy of each element.
template <class Element> struct ReadElements {
  struct Iterator {
    Element &operator*() const { return abi::reading(*element); }
    void operator++() { ++element; }
    bool operator!=(const Iterator &other) const { return element != other.element; }

    Element *element;
  };

  Iterator begin() const { return {first}; }
  Iterator end() const { return {first + count}; }

  Element *first;
  Size count;
};
template <class Element> ReadElements<Element> readingEach(Element *first, Size count) {
  return {first, count};
}
template <class Element, Size count> ReadElements<Element> readingEach(Element (&array)[count]) {
  return {array, count};
}
template <class Container>
auto readingEach(Container &container) -> decltype(abi::readingEach(container.data(), 0)) {
  return abi::readingEach(container.data(), container.size());
}

// What a Pause spares.

/// Whichever noted heap block the variable `pointer` points into when it is measured.
template <class Pointer> Owner blockOf(Pointer &pointer) {
  return {detail::untyped(&pointer), detail::blockAround<Pointer>};
}

template <Size count> struct Spared {
  Extent extents[count];
};
template <class... Owners> Spared<sizeof...(Owners)> spare(const Owners &...owners) {
  return {{owners.measure(owners.object)...}};
}

// Host loops.

/// The values that an index may take. It may be too large, and is unbounded if in doubt.
class Interval {
public:
  template <class Value>
  explicit Interval(Value value)
      : Interval(static_cast<double>(value), static_cast<double>(value), false) {}

  /// A counter that goes from this value up to `last`.
  Interval upTo(Interval last) const { return combine(last, low, last.high); }
  /// After a conversion to a type that holds the values from `least` to `most`.
  Interval within(double least, double most) const {
    return {low, high, unbounded || (!empty() && (low < least || high > most))};
  }

  Interval operator+(Interval other) const {
    return combine(other, low + other.low, high + other.high);
  }
  Interval operator-(Interval other) const {
    return combine(other, low - other.high, high - other.low);
  }
  Interval operator*(Interval other) const {
    double a = low * other.low, b = low * other.high, c = high * other.low, d = high * other.high;
    return combine(other, lesser(lesser(a, b), lesser(c, d)),
                   greater(greater(a, b), greater(c, d)));
  }
  Interval operator/(Interval other) const {
    if (low < 0 || other.low < 1 || other.empty())
      return combine(other, -exact(), exact());
    return combine(other, quotient(low, other.high), quotient(high, other.low));
  }
  Interval operator%(Interval other) const {
    if (low < 0 || other.low < 1)
      return combine(other, -exact(), exact());
    return combine(other, 0, lesser(high, other.high - 1));
  }

  Interval minimum(Interval other) const {
    return combine(other, lesser(low, other.low), lesser(high, other.high));
  }
  Interval maximum(Interval other) const {
    return combine(other, greater(low, other.low), greater(high, other.high));
  }

  /// The rows that these columns lie in, counted from the one that has column 0.
  Interval inRowsOf(double length) const {
    return combine(*this, quotient(low < 0 ? low - length + 1 : low, length),
                   quotient(high, length));
  }

  /// The bytes of these elements.
  template <class Element> Extent of(Element *elements) const {
    if (unbounded || (high - low + 1) * sizeof(Element) >= exact())
      return {nullptr, ~Size()};
    if (empty())
      return {nullptr, 0};
    Size begin = reinterpret_cast<Size>(elements) + static_cast<long long>(low) * sizeof(Element);
    return {reinterpret_cast<void *>(begin), static_cast<Size>(high - low + 1) * sizeof(Element)};
  }

private:
  Interval(double low, double high, bool unbounded)
      : low(low), high(high),
        unbounded(unbounded || lesser(low, high) <= -exact() || greater(low, high) >= exact()) {
    if (this->unbounded)
      this->low = this->high = 0;
  }

  /// Below this, arithmetic on doubles is that of integers, and cannot overflow.
  static double exact() { return 1ULL << 48; }
  static double lesser(double a, double b) { return a < b ? a : b; }
  static double greater(double a, double b) { return a < b ? b : a; }
  static double quotient(double a, double b) {
    long long whole = static_cast<long long>(a) / static_cast<long long>(b);
    return static_cast<double>(whole);
  }

  bool empty() const { return high < low; }
  Interval combine(Interval other, double least, double most) const {
    if (empty() || other.empty())
      return {1, 0, false};
    return {least, most, unbounded || other.unbounded};
  }

  double low;
  double high;
  bool unbounded;
};

/// `base` is a pointer, an array, a container or a smart pointer.
template <class Base> void willRead(Base &&base, Interval indices) {
  Extent extent = indices.of(detail::elementsOf(base, 0));
  hostWillRead(extent.begin, extent.bytes);
}
template <class Base> void willWrite(Base &&base, Interval indices) {
  detail::willWrite(indices.of(detail::elementsOf(base, 0)));
}

/// `first` is a pointer or an iterator.
template <class Iterator> void willReadFrom(Iterator first, Integer count) {
  hostWillRead(detail::addressIn(first), count.value > 0 ? count.value * sizeof *first : 0);
}
template <class Iterator> void willWriteFrom(Iterator first, Integer count) {
  hostWillWrite(detail::addressIn(first), count.value > 0 ? count.value * sizeof *first : 0);
}

/// Results come back, but what the GPU holds stays valid.
inline void willReadAnything() { hostWillRead(nullptr, ~Size()); }

} // namespace v1
} // namespace abi
} // namespace memcuda

#pragma GCC diagnostic pop

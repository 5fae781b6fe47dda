// What code inside the statement of a `use_device` or a `data` directive becomes.
#pragma once
#pragma GCC system_header

#include <memcuda/residency.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

// The iterator of libstdc++'s contiguous containers.
namespace __gnu_cxx {
template <class, class> class __normal_iterator; // NOLINT(bugprone-reserved-identifier)
} // namespace __gnu_cxx

namespace memcuda {
namespace abi {
inline namespace v1 {

/// Stands in a directive's statement that memcuda could not edit, because it saw no instantiation.
__attribute__((error("memcuda must see where this template is instantiated, but Clang cannot read "
                     "that code"))) void
unseenInstantiation();

/// Turns the host addresses of one section of a `use_device` into device addresses. Lambdas may
/// copy it, to the GPU too.
class Shift {
public:
  explicit Shift(Size bytes) : distance(bytes) {}
  Shift(const DeviceUse &use, unsigned section)
      : distance(reinterpret_cast<Size>(use.address(section, static_cast<char *>(nullptr)))) {}

  template <class Element>
#ifdef __CUDACC__
  __host__ __device__
#endif
      Element *operator()(Element *pointer) const {
    return reinterpret_cast<Element *>(reinterpret_cast<Size>(pointer) + distance);
  }
  template <class Iterator>
  auto operator()(const Iterator &iterator) const -> decltype(Iterator(iterator.base())) {
    return Iterator((*this)(iterator.base()));
  }
  template <class Element> Element &element(Element &original) const {
    return *(*this)(__builtin_addressof(original));
  }

private:
  Size distance;
};

namespace detail {

template <bool value> struct Flag {};

template <class One, class Other> struct Same {
  static constexpr bool value = false;
};
template <class Type> struct Same<Type, Type> {
  static constexpr bool value = true;
};

/// What an iterator walks over, if it goes forwards through contiguous elements.
template <class Iterator> struct Contiguous {
  using Element = Flag<false>;
  static constexpr bool holdsBytes = false;
};
template <class Type> struct Contiguous<Type *> {
  using Element = Type;
  /// Whether an assignment from the same type only copies bytes.
  static constexpr bool holdsBytes = __is_trivially_copyable(Type) &&
                                     __is_trivially_assignable(Type &, const Type &) &&
                                     !Same<Type, volatile Type>::value;
};
template <class Type> struct Contiguous<const Type *> : Contiguous<Type *> {};
template <class Pointer, class Container>
struct Contiguous<__gnu_cxx::__normal_iterator<Pointer, Container>> : Contiguous<Pointer> {};

template <class Type> struct IsScalar {
  static constexpr bool value = !__is_class(Type) && !__is_union(Type);
};

template <class Type> Type copyOf(const Type &value);
template <class Type> const Type &anyOf();

/// Where an iterator stands in contiguous memory, through any adaptors. Null for other iterators.
template <class Iterator, class = void> struct Position {
  static constexpr bool isKnown = false;
  static const volatile void *of(const Iterator &) { return nullptr; }
};
template <class Type> struct Position<Type *> {
  static constexpr bool isKnown = true;
  static const volatile void *of(Type *pointer) { return pointer; }
};
template <class Iterator>
struct Position<Iterator, decltype(void(detail::copyOf(anyOf<Iterator>().base())))> {
  using Inner = Position<decltype(detail::copyOf(anyOf<Iterator>().base()))>;
  static constexpr bool isKnown = Inner::isKnown;
  static const volatile void *of(const Iterator &iterator) { return Inner::of(iterator.base()); }
};

template <class Iterator> void *positionOf(const Iterator &iterator) {
  return const_cast<void *>(Position<Iterator>::of(iterator));
}

/// The position `count` elements further on, or null if it takes a walk to get there.
template <class Iterator, typename If<Position<Iterator>::isKnown>::Holds = true>
auto positionAfter(const Iterator &iterator, long long count, int)
    -> decltype(detail::positionOf(iterator + count)) {
  return detail::positionOf(iterator + count);
}
template <class Iterator> void *positionAfter(const Iterator &, long long, long) { return nullptr; }

/// The number of elements, or -1 if it takes a walk.
template <class Iterator>
auto countBetween(const Iterator &first, const Iterator &last, int)
    -> decltype(static_cast<long long>(last - first)) {
  return last - first;
}
template <class Iterator> long long countBetween(const Iterator &, const Iterator &, long) {
  return -1;
}

} // namespace detail

/// The library's functions that copy and fill, for data that may be kept. What is not a plain copy
/// of bytes runs on the host, between updates.
struct OnKeptData {
  void *copyBytes(void *to, const void *from, Size bytes) const {
    if (!onHost) {
      copyKept(site, to, from, bytes);
    } else if (bytes > 0) {
      update(Role::Host, from, static_cast<const char *>(from) + bytes);
      update(Role::Device, __builtin_memmove(to, from, bytes), static_cast<char *>(to) + bytes);
    }
    return to;
  }
  void *setBytes(void *to, int value, Size bytes) const {
    const unsigned char pattern = static_cast<unsigned char>(value);
    if (!onHost)
      fillKept(site, to, &pattern, 1, bytes);
    else if (bytes > 0)
      update(Role::Device, __builtin_memset(to, value, bytes), static_cast<char *>(to) + bytes);
    return to;
  }

  template <class In, class Out> Out copy(In first, In last, Out out) const {
    return copyRange(first, last, out, IsByteCopy<In, Out>());
  }
  template <class In, class Count, class Out> Out copyN(In first, Count count, Out out) const {
    const long long elements = Integer(count).value;
    return elements > 0 ? copyCounted(first, elements, out, IsByteCopy<In, Out>()) : out;
  }
  template <class Out, class Value> void fill(Out first, Out last, const Value &value) const {
    fetch(value);
    fillRange(first, last, value, IsByteFill<Out, Value>());
  }
  template <class Out, class Count, class Value>
  Out fillN(Out first, Count count, const Value &value) const {
    const long long elements = Integer(count).value;
    if (elements <= 0)
      return first;
    fetch(value);
    return fillCounted(first, elements, value, IsByteFill<Out, Value>());
  }

  // With an execution policy.
  template <class Policy, class In, class Out>
  Out copy(Policy &&, In first, In last, Out out) const {
    return copy(first, last, out);
  }
  template <class Policy, class In, class Count, class Out>
  Out copyN(Policy &&, In first, Count count, Out out) const {
    return copyN(first, count, out);
  }
  template <class Policy, class Out, class Value>
  void fill(Policy &&, Out first, Out last, const Value &value) const {
    fill(first, last, value);
  }
  template <class Policy, class Out, class Count, class Value>
  Out fillN(Policy &&, Out first, Count count, const Value &value) const {
    return fillN(first, count, value);
  }

  Site site;
  /// Whether everything runs on the host, so that a later `update device` finds the result there.
  bool onHost;

private:
  using Yes = detail::Flag<true>;
  using No = detail::Flag<false>;
  template <class Iterator> using ElementOf = typename detail::Contiguous<Iterator>::Element;
  template <class In, class Out>
  using IsByteCopy = detail::Flag<detail::Contiguous<Out>::holdsBytes &&
                                  detail::Same<ElementOf<In>, ElementOf<Out>>::value>;
  /// A conversion that involves a class may have effects, or leave part of an element as it is.
  template <class Out, class Value>
  using IsByteFill =
      detail::Flag<detail::Contiguous<Out>::holdsBytes &&
                   (detail::Same<ElementOf<Out>, Value>::value ||
                    (detail::IsScalar<ElementOf<Out>>::value && detail::IsScalar<Value>::value))>;

  /// The bytes between two positions, in either order.
  void update(Role role, const volatile void *one, const volatile void *other) const {
    const long long bytes = reinterpret_cast<Size>(other) - reinterpret_cast<Size>(one);
    if (!one || !other || bytes == 0 || isInPerBlockCode())
      return;
    Ranges ranges(site);
    abi::update(ranges.section(role, "its elements",
                               {bytes > 0 ? one : other, 0, bytes > 0 ? bytes : -bytes, 1}));
  }

  template <class Value> void fetch(const Value &value) const {
    update(Role::Host, __builtin_addressof(value), __builtin_addressof(value) + 1);
  }
  template <class Result, class... Parameters> void fetch(Result (&)(Parameters...)) const {}

  /// Scalars are overwritten whole, so their old values need not come back.
  template <class Out> void willWrite(const Out &out, const volatile void *end) const {
    if (!detail::IsScalar<ElementOf<Out>>::value)
      update(Role::Host, detail::positionOf(out), end);
  }

  /// Announces what a loop on the host has written through an iterator, however the loop ends.
  template <class Out> struct Written {
    Written(const OnKeptData &calls, const Out &out)
        : calls(calls), out(out), begin(detail::positionOf(out)) {}
    ~Written() noexcept(false) { calls.update(Role::Device, begin, detail::positionOf(out)); }
    Written(const Written &) = delete;
    Written &operator=(const Written &) = delete;

    const OnKeptData &calls;
    const Out &out;
    const volatile void *begin;
  };

  template <class In, class Out> Out copyRange(In first, In last, Out out, Yes) const {
    return copyN(first, last - first, out);
  }
  template <class In, class Out> Out copyRange(In first, In last, Out out, No) const {
    update(Role::Host, detail::positionOf(first), detail::positionOf(last));
    const long long count = detail::countBetween(first, last, 0);
    if (count > 0)
      willWrite(out, detail::positionAfter(out, count, 0));
    const Written<Out> written(*this, out);
    for (; first != last; ++first, (void)++out) {
      if (count < 0 && detail::positionOf(out))
        willWrite(out, detail::positionAfter(out, 1, 0));
      *out = *first;
    }
    return static_cast<const Out &>(out);
  }

  template <class In, class Out> Out copyCounted(In first, long long count, Out out, Yes) const {
    copyBytes(detail::positionOf(out), detail::positionOf(first), count * sizeof *out);
    return out + count;
  }
  template <class In, class Out> Out copyCounted(In first, long long count, Out out, No) const {
    update(Role::Host, detail::positionOf(first), detail::positionAfter(first, count, 0));
    willWrite(out, detail::positionAfter(out, count, 0));
    const Written<Out> written(*this, out);
    // A stream's iterator must not read beyond the last element.
    for (;; ++first) {
      *out = *first;
      ++out;
      if (--count == 0)
        return static_cast<const Out &>(out);
    }
  }

  template <class Out, class Value>
  void fillRange(Out first, Out last, const Value &value, Yes) const {
    if (first != last)
      fillCounted(first, last - first, value, Yes());
  }
  template <class Out, class Value>
  void fillRange(Out first, Out last, const Value &value, No) const {
    willWrite(first, detail::positionOf(last));
    const Written<Out> written(*this, first);
    for (; first != last; ++first)
      *first = value;
  }

  template <class Out, class Value>
  Out fillCounted(Out first, long long count, const Value &value, Yes) const {
    if (onHost)
      return fillCounted(first, count, value, No());
    // Some trivially copyable classes can be assigned, but not constructed as copies.
    alignas(ElementOf<Out>) unsigned char pattern[sizeof *first] = {};
    *reinterpret_cast<ElementOf<Out> *>(pattern) = value;
    fillKept(site, detail::positionOf(first), pattern, sizeof pattern, count);
    return first + count;
  }
  template <class Out, class Value>
  Out fillCounted(Out first, long long count, const Value &value, No) const {
    willWrite(first, detail::positionAfter(first, count, 0));
    const Written<Out> written(*this, first);
    for (; count > 0; --count, (void)++first)
      *first = value;
    return static_cast<const Out &>(first);
  }
};

inline OnKeptData onKeptData(const Site &site) { return {site, false}; }
inline OnKeptData onHostCopy(const Site &site) { return {site, true}; }

} // namespace v1
} // namespace abi
} // namespace memcuda

#pragma GCC diagnostic pop

// What the residency directives become. Like launch.h, it costs a file next to nothing.
//
//   #pragma memcuda data keep(u) scratch(t[0:n])
//   statement
//
// is rewritten to
//
//   { Region region(Ranges(site).add(Role::Keep, "u", u).add(Role::Scratch, "t[0:n]", t, 0, n));
//     statement }
//
// These functions throw memcuda::Error. A destructor prints it instead if the stack is unwinding.
#pragma once
#pragma GCC system_header

#include <memcuda/launch.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

namespace memcuda {
namespace abi {
inline namespace v1 {

/// The clause that a section stands in.
enum class Role {
  // `data` and `map`.
  Keep,
  Scratch,
  // `unmap`.
  CopyBack,
  Discard,
  // `update`.
  Host,
  Device,
  // `use_device`.
  Written,
  ReadOnly,
  // `pipeline`.
  Buffer,
  // `stage`, and the variables that its statement names.
  In,
  Out,
  InOut,
  NamedInput,
  NamedOutput,
};

struct RangeList;

/// The sections of one execution of a directive. The site's `kernel` is the directive's name.
class Ranges {
public:
  explicit Ranges(const Site &site);
  ~Ranges();
  Ranges(const Ranges &) = delete;
  Ranges &operator=(const Ranges &) = delete;

  /// `text` is the section as the user wrote it, and a literal.
  Ranges &section(Role role, const char *text, Section section);

  template <class Base>
  Ranges &add(Role role, const char *text, Base &&base, Integer first, Integer count) {
    noteOutput(role, static_cast<Base &&>(base), 0);
    return section(role, text, abi::sectionOf(base, first, count));
  }
  /// A `whole` is an array, a container or a Rest.
  template <class Whole> Ranges &add(Role role, const char *text, Whole &&whole) {
    noteOutput(role, static_cast<Whole &&>(whole), 0);
    return addWhole(role, text, whole);
  }
  /// For a pointer that stands alone, where it may mean the kept range that it points into: in
  /// `unmap`, `update` and `use_device`. It reaches from the pointer to that range's end.
  Ranges &keptFrom(Role role, const char *text, const volatile void *pointer);

  /// For a stage: its statement names this object.
  template <class Object> Ranges &naming(Object &object, bool isWritten) {
    return variable(__builtin_addressof(object), sizeof object, isWritten);
  }
  /// For a stage: its statement may resize this container, or give it other memory.
  template <class Container> Ranges &changing(Container &container) {
    return resizable(abi::ownerOf(container), container.capacity() * sizeof *container.data(),
                     true);
  }
  /// For a stage: its statement adds the Moves of that buffer to each of its addresses.
  Ranges &following(unsigned buffer);

  RangeList *list;

private:
  Ranges &variable(const volatile void *begin, Size bytes, bool isWritten);
  Ranges &resizable(Owner container, Size capacityBytes, bool isEvident);
  /// A stage's callees may do the same to a container in its sections.
  template <class Container>
  auto noteOutput(Role role, Container &container, int)
      -> decltype(container.capacity(), container.clear(), void()) {
    if (role == Role::Out || role == Role::InOut)
      resizable(abi::ownerOf(container), container.capacity() * sizeof *container.data(), false);
  }
  template <class Other> void noteOutput(Role, const Other &, long) {}
  /// In `unmap` and `use_device`, an allocation that is only partly kept means that part.
  Ranges &allocation(Role role, const char *text, Section rest);

  template <class Whole> Ranges &addWhole(Role role, const char *text, Whole &whole) {
    return section(role, text, abi::sectionOf(whole));
  }
  Ranges &addWhole(Role role, const char *text, Rest &rest) {
    return rest.found ? allocation(role, text, rest.section)
                      : keptFrom(role, text, rest.section.pointer);
  }
};

/// What the compiler knows about the host code that follows a region.
enum class Afterwards {
  /// The data is copied back in any case.
  HostMayRead,
  /// It may stay on the GPU if an enclosing region or a `map` keeps it.
  Unread,
};

/// `data`. It takes over the sections.
class Region {
public:
  explicit Region(Ranges &ranges, Afterwards afterwards = Afterwards::HostMayRead);
  ~Region() noexcept(false);
  Region(const Region &) = delete;
  Region &operator=(const Region &) = delete;

private:
  RangeList *list;
};

void map(Ranges &ranges);
void unmap(Ranges &ranges);
void update(Ranges &ranges);

/// `use_device`. It takes over the sections.
class DeviceUse {
public:
  explicit DeviceUse(Ranges &ranges);
  ~DeviceUse() noexcept(false);
  DeviceUse(const DeviceUse &) = delete;
  DeviceUse &operator=(const DeviceUse &) = delete;

  /// The device address for `pointer`, which is the base of section number `section`.
  template <class Element> Element *address(unsigned section, Element *pointer) const {
    return reinterpret_cast<Element *>(reinterpret_cast<Size>(pointer) + distance(section));
  }

private:
  Size distance(unsigned section) const;

  RangeList *list;
};

/// Whether a filter or a per-block section is calling. Its copies and fills are host code.
bool isInPerBlockCode();

/// `memmove`, where the data is. Either side may be kept, partly kept or not kept.
void copyKept(const Site &site, void *to, const void *from, Size bytes);
/// Writes `count` copies of a pattern, where the data is.
void fillKept(const Site &site, void *to, const void *pattern, Size patternBytes, Size count);

} // namespace v1
} // namespace abi
} // namespace memcuda

#pragma GCC diagnostic pop

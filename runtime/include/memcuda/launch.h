// What rewritten source calls. Every annotated file includes this, so it includes nothing.
//
// The rewriter changes only the stream of an annotated launch:
//
//   kernel<<<grid, block, 0, ::memcuda::abi::Launch(site).in("x", x).stream()>>>(arguments);
//
// The compiler still resolves the kernel and converts the arguments. The link-time layer then
// recognises the stream as this launch's token, and hands the launch to the runtime.
#pragma once
#pragma GCC system_header

// GCC assumes that a function reads what a pointer to const points to. These only take addresses.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

struct CUstream_st;

namespace memcuda {
namespace abi {
// The version is part of every symbol, so an object built for another interface fails to link.
inline namespace v1 {

using Size = decltype(sizeof 0);

/// Where a launch stands in the user's source. The strings are literals.
struct Site {
  const char *file;
  unsigned line;
  unsigned column;
  const char *kernel;
};

enum class Placement { Auto, Gpu, Cpu };
enum class Intent { In, Out, InOut };

/// `pointer[first : count]`. The count is signed so that a negative one can be reported.
struct Section {
  const volatile void *pointer;
  long long first;
  long long count;
  Size elementSize;
};

struct Index3 {
  unsigned x, y, z;

  template <class Vector> Vector as() const { return Vector{x, y, z}; }
};

/// The values of `blockIdx`, `blockDim` and `gridDim` for a per-block section or a filter.
struct Block {
  Index3 index;
  Index3 size;
  Index3 grid;
};

/// The bytes of a live object. Empty means unknown.
struct Extent {
  const volatile void *begin;
  Size bytes;
};

/// An object whose extent is measured when the launch starts, after its arguments were evaluated.
struct Owner {
  const volatile void *object;
  Extent (*measure)(const volatile void *object);
};

/// Notes a fresh heap block. A launch looks a pointer up only where the compiler proved that it
/// came from a noted block, so notes need not be withdrawn.
void noteHeapBlock(const volatile void *begin, Size bytes) noexcept;

/// The noted heap block that `pointer` points into.
Extent heapBlockAround(const volatile void *pointer);

/// Shows an allocation to launches in the callees of this thread, while this object lives.
class Loan {
public:
  explicit Loan(Owner owner) noexcept;
  ~Loan();
  Loan(const Loan &) = delete;
  Loan &operator=(const Loan &) = delete;

  Owner owner;
  const Loan *outer;
};

// Sections.

template <bool condition> struct If {};
template <> struct If<true> {
  using Holds = bool;
};

/// A bound of a section, from any integer type and without conversion warnings.
struct Integer {
  template <class Value, typename If<!__is_class(Value)>::Holds = true>
  Integer(Value number) : value(static_cast<long long>(number)) {}
  template <class Value, typename If<__is_class(Value)>::Holds = true>
  Integer(const Value &number) : value(static_cast<long long>(number)) {}

  long long value;
};

template <class Element> Section sectionOf(Element *pointer, Integer first, Integer count) {
  return {pointer, first.value, count.value, sizeof(Element)};
}
template <class Container>
auto sectionOf(Container &&container, Integer first, Integer count)
    -> decltype(container.data(), Section()) {
  return abi::sectionOf(container.data(), first, count);
}
template <class Element, Size length> Section sectionOf(Element (&array)[length]) {
  return abi::sectionOf(array, 0, length);
}
template <class Container>
auto sectionOf(Container &&container) -> decltype(container.data(), Section()) {
  return abi::sectionOf(container.data(), 0, container.size());
}

template <class Function> struct PerBlock {
  Function evaluate;
};

/// `evaluate` takes a Block and returns its Section.
template <class Function> PerBlock<Function> perBlock(Function evaluate) { return {evaluate}; }

// Allocations. One text serves all instantiations of a template, so these accept any object.

namespace detail {

/// A string also owns its terminator.
template <class Text> auto terminators(Text &text, int) -> decltype(text.c_str(), Size()) {
  return 1;
}
template <class Container> Size terminators(Container &, long) { return 0; }

/// `capacity()` tells a container that owns its elements from a view.
template <class Container>
auto extentOf(Container &container, int)
    -> decltype(container.capacity(), container.size(),
                static_cast<const volatile void *>(container.data()), sizeof *container.data(),
                Extent()) {
  Size elements = static_cast<Size>(container.size()) + detail::terminators(container, 0);
  return {container.data(), elements * sizeof *container.data()};
}
/// Anything else owns only its own bytes, which the pointer of a view never points into.
template <class Object> Extent extentOf(Object &object, long) {
  return {__builtin_addressof(object), sizeof object};
}
inline Extent extentOf(const Extent &extent, int) { return extent; }

template <class Object> Extent measure(const volatile void *object) {
  return detail::extentOf(*static_cast<Object *>(const_cast<void *>(object)), 0);
}

} // namespace detail

template <class Object> Owner ownerOf(Object &object) {
  return {__builtin_addressof(object), detail::measure<Object>};
}
/// For a variable-length array, which no template accepts.
inline Owner ownerOf(const Extent &extent) { return {&extent, detail::measure<const Extent>}; }

/// The section from a pointer to the end of whichever allocation holds it.
class Rest {
public:
  template <class Element>
  explicit Rest(Element *const &pointer) : section(abi::sectionOf(pointer, 0, 0)), found(false) {}
  template <class Whole, class = decltype(abi::sectionOf(*static_cast<Whole *>(nullptr)))>
  explicit Rest(Whole &whole) : section(abi::sectionOf(whole)), found(true) {}

  template <class Object> Rest &allocation(Object &object) { return within(abi::ownerOf(object)); }
  Rest &allocation(const Extent &extent) { return within(abi::ownerOf(extent)); }
  Rest &heap() { return within({section.pointer, heapBlockAround}); }
  Rest &loaned() {
    const Loan innermost(abi::ownerOf(section));
    for (const Loan *loan = innermost.outer; loan; loan = loan->outer)
      within(loan->owner);
    return *this;
  }

  Section section;
  bool found;

private:
  Rest &within(Owner owner) {
    if (found)
      return *this;
    Extent extent = owner.measure(owner.object);
    Size offset = reinterpret_cast<Size>(section.pointer) - reinterpret_cast<Size>(extent.begin);
    found = offset < extent.bytes;
    if (found)
      section.count = static_cast<long long>((extent.bytes - offset) / section.elementSize);
    return *this;
  }
};

/// Lends the noted heap block around `pointer` until the caller's full expression ends.
template <class Element>
Element *lendHeap(Element *pointer, Loan &&loan = Loan({nullptr, heapBlockAround})) {
  loan.owner.object = pointer;
  return pointer;
}

// Heap blocks: `noting(malloc)(bytes)` and `notedArray(new Element[counted(count)])`.

namespace detail {

inline void *noted(void *block, Size bytes) {
  if (block)
    noteHeapBlock(block, bytes);
  return block;
}

/// Carries the count of a `new[]` to the code around it, without evaluating it again.
struct PendingCount {
  PendingCount() = default;
  ~PendingCount() {
    if (innermost() == this)
      innermost() = outer;
  }
  PendingCount(const PendingCount &) = delete;
  PendingCount &operator=(const PendingCount &) = delete;

  static PendingCount *&innermost() {
    static thread_local PendingCount *pending;
    return pending;
  }

  PendingCount *outer = nullptr;
  Size count = 0;
};

template <class Element> void noteElements(Element *elements, Size count) {
  noted(const_cast<void *>(static_cast<const volatile void *>(elements)), count * sizeof *elements);
}
template <class Pointer>
auto noteElements(const Pointer &pointer, Size count) -> decltype(void(pointer.get())) {
  detail::noteElements(pointer.get(), count);
}

} // namespace detail

/// Calls an allocation function of the C library, and notes the block that it gives.
template <class Result, class First, class... Others> struct Noting {
  /// `malloc`.
  void *operator()(Size bytes) const { return detail::noted(allocate(bytes), bytes); }
  /// `realloc` and `aligned_alloc`.
  void *operator()(First first, Size bytes) const {
    return detail::noted(allocate(first, bytes), bytes);
  }
  /// `posix_memalign`.
  int operator()(void **block, Size alignment, Size bytes) const {
    int error = allocate(block, alignment, bytes);
    if (!error)
      detail::noted(*block, bytes);
    return error;
  }

  Result (*allocate)(First, Others...);
};
template <class Result, class First, class... Others>
Noting<Result, First, Others...> noting(Result (*allocate)(First, Others...)) {
  return {allocate};
}

/// The same for `calloc`.
struct NotingProduct {
  void *operator()(Size count, Size each) const {
    return detail::noted(allocate(count, each), count * each);
  }

  void *(*allocate)(Size, Size);
};
inline NotingProduct notingProduct(void *(*allocate)(Size, Size)) { return {allocate}; }

template <class Count> Count counted(Count count, detail::PendingCount &&pending = {}) {
  pending.count = static_cast<Size>(count);
  pending.outer = detail::PendingCount::innermost();
  detail::PendingCount::innermost() = &pending;
  return count;
}
template <class Pointer> Pointer notedArray(Pointer pointer) {
  detail::PendingCount *&pending = detail::PendingCount::innermost();
  detail::noteElements(pointer, pending->count);
  pending = pending->outer;
  return pointer;
}
template <class Object> Object *notedObject(Object *object) {
  detail::noteElements(object, 1);
  return object;
}

/// Evaluates a filter for `count` blocks along x, from `first` on.
struct Condition {
  const void *closure;
  void (*evaluate)(const void *closure, Block first, unsigned count, bool *verdicts);
};

struct Clauses;
class Pipeline;

/// One execution of an annotated launch. It is a temporary of the launch's own expression.
class Launch {
public:
  explicit Launch(const Site &site);
  ~Launch();
  Launch(const Launch &) = delete;
  Launch &operator=(const Launch &) = delete;

  Launch &device(Placement placement);
  Launch &async();
  Launch &tune();
  Launch &actor(Pipeline &pipeline);
  /// The launch has no directive, and stays a plain one if it needs nothing of the runtime.
  Launch &automatic();

  Launch &condition(Condition condition);
  /// `test` takes a Block. The loop is compiled with it, so a cheap one costs no call.
  template <class Test> Launch &filter(const Test &test) {
    return condition({&test, [](const void *closure, Block block, unsigned count, bool *verdicts) {
                        for (unsigned done = 0; done < count; ++done, ++block.index.x)
                          verdicts[done] = (*static_cast<const Test *>(closure))(block);
                      }});
  }

  /// `text` is the section as the user wrote it, for messages.
  Launch &section(Intent intent, const char *text, Section section);
  Launch &blockSection(Intent intent, const char *text, const void *closure,
                       Section (*evaluate)(const void *closure, const Block &block));

  /// The clauses. A `whole` is an array, a container, a Rest or a PerBlock.
  template <class Base> Launch &in(const char *text, Base &&base, Integer first, Integer count) {
    return section(Intent::In, text, abi::sectionOf(base, first, count));
  }
  template <class Whole> Launch &in(const char *text, Whole &&whole) {
    return add(Intent::In, text, whole);
  }
  template <class Base> Launch &out(const char *text, Base &&base, Integer first, Integer count) {
    return section(Intent::Out, text, abi::sectionOf(base, first, count));
  }
  template <class Whole> Launch &out(const char *text, Whole &&whole) {
    return add(Intent::Out, text, whole);
  }
  template <class Base> Launch &inout(const char *text, Base &&base, Integer first, Integer count) {
    return section(Intent::InOut, text, abi::sectionOf(base, first, count));
  }
  template <class Whole> Launch &inout(const char *text, Whole &&whole) {
    return add(Intent::InOut, text, whole);
  }

  /// Pointers in kernel parameter number `parameter` may point into `owner`.
  Launch &allocation(unsigned parameter, Owner owner);
  template <class Object> Launch &allocation(unsigned parameter, Object &object) {
    return allocation(parameter, abi::ownerOf(object));
  }
  Launch &allocation(unsigned parameter, const Extent &extent) {
    return allocation(parameter, abi::ownerOf(extent));
  }
  /// Every host pointer in that parameter came from a noted heap block.
  Launch &heap(unsigned parameter);
  /// Pointers in that parameter may point into an allocation that a caller has on loan.
  Launch &loaned(unsigned parameter);

  /// Takes the user's stream, and gives the token to launch into.
  CUstream_st *stream(CUstream_st *userStream = nullptr);

private:
  template <class Whole> Launch &add(Intent intent, const char *text, Whole &whole) {
    return section(intent, text, abi::sectionOf(whole));
  }
  /// A pointer that lies in none of the candidates promises nothing.
  Launch &add(Intent intent, const char *text, Rest &rest) {
    return rest.found ? section(intent, text, rest.section) : *this;
  }
  template <class Function> Launch &add(Intent intent, const char *text, PerBlock<Function> &each) {
    return blockSection(intent, text, &each.evaluate, [](const void *closure, const Block &block) {
      return (*static_cast<const Function *>(closure))(block);
    });
  }

  Clauses *clauses;
};

} // namespace v1
} // namespace abi
} // namespace memcuda

#pragma GCC diagnostic pop

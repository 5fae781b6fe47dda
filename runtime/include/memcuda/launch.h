// What rewritten source calls. Every annotated file includes this, so it includes nothing.
//
// The rewriter changes only the stream of an annotated launch:
//
//   kernel<<<grid, block, 0, ::memcuda::abi::Launch(site).in(x, 0, n).stream()>>>(arguments);
//
// The compiler still resolves the kernel and converts the arguments. The link-time layer then
// recognises the stream as this launch's token, and hands the launch to the runtime.
#pragma once
#pragma GCC system_header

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
};

/// The values of `blockIdx`, `blockDim` and `gridDim` for a per-block section.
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

struct Clauses;

/// One execution of an annotated launch. It is a temporary of the launch's own expression.
class Launch {
public:
  explicit Launch(const Site &site);
  ~Launch();
  Launch(const Launch &) = delete;
  Launch &operator=(const Launch &) = delete;

  Launch &device(Placement placement);
  Launch &async();

  /// `text` is the section as the user wrote it, for messages.
  Launch &section(Intent intent, const char *text, Section section);
  Launch &blockSection(Intent intent, const char *text, const void *closure,
                       Section (*evaluate)(const void *closure, const Block &block));

  /// Pointers in kernel parameter number `parameter` may point into `owner`.
  Launch &allocation(unsigned parameter, Owner owner);
  /// Every host pointer in that parameter came from a noted heap block.
  Launch &heap(unsigned parameter);
  /// Pointers in that parameter may point into an allocation that a caller has on loan.
  Launch &loaned(unsigned parameter);

  /// Takes the user's stream, and gives the token to launch into.
  CUstream_st *stream(CUstream_st *userStream = nullptr);

private:
  Clauses *clauses;
};

} // namespace v1
} // namespace abi
} // namespace memcuda

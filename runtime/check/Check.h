// MEMCUDA_CHECK. The runtime does a piece of work through these when it is on, and each calls
// `work` or one of the routes once.
#pragma once

#include "runtime/check/Heap.h"
#include "runtime/launch/Checks.h"
#include "runtime/residency/RangeList.h"

#include <functional>
#include <optional>

namespace memcuda::check {

/// While one lives, the runtime may touch kept host memory, which the check otherwise protects.
/// They nest, and do nothing without MEMCUDA_CHECK.
class RuntimeAccess {
public:
  RuntimeAccess();
  /// For a launch. Its filter and its per-block sections are host code, so they are first
  /// evaluated as such.
  RuntimeAccess(const abi::Clauses &clauses, const KernelCall &call);
  ~RuntimeAccess();
  RuntimeAccess(const RuntimeAccess &) = delete;
  RuntimeAccess &operator=(const RuntimeAccess &) = delete;

private:
  void open();

  std::optional<heap::Bypass> bypass;
};

/// For memory that the program gives back to an allocator of the runtime's.
void released(const void *block, size_t bytes) noexcept;

enum class Directive { EnterRegion, LeaveRegion, Map, Unmap, Update, BeginUse, EndUse };

/// `work` throws if the directive is wrong, as an `unmap` without `map` is.
void directive(Directive which, const abi::RangeList &list, const std::function<void()> &work);

/// A copy or a fill that acts where the data is. `site` is null for one of CUDA's calls.
/// `hostSide` is the part of `written` that must end up valid on the host, and `hostSource` the
/// part of `read` that the program says is the host's.
struct Transfer {
  const abi::Site *site;
  ByteSet read;
  ByteSet written;
  ByteSet hostSource;
  ByteSet hostSide;
};
void transfer(const Transfer &transfer, const std::function<void()> &work);

struct Launch {
  const abi::Clauses &clauses;
  const KernelCall &call;
  const Arguments &arguments;
  /// Null if no pointer is host memory.
  const LaunchFootprints *footprints;
  const Obstacles &obstacles;
  SiteRecord &site;

  /// Takes the route that it would take without the check. Kept results may stay on the GPU.
  std::function<void()> runAsUsual;
  /// Runs the grid in place on the CPU's workers, with this code for the kernel and these
  /// arguments. Needs an empty `obstacles.toCpu`.
  std::function<void(const KernelCall &)> runInPlace;
};
/// Earlier work in the launch's stream is complete.
void launch(const Launch &launch);

/// A `tasks` statement is watched as if it kept its launches' data, until it gives that back.
void endTasks(const abi::RangeList &region, const ByteSet &bytes);

} // namespace memcuda::check

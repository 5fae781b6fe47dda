// Evaluates a kernel's table for all the threads of a box at once, along one path of decisions.
//
// A value is a linear form that equals the machine's value modulo 2^width. Where the threads
// disagree (a comparison, a clamp, a wrap), the case takes one side and adds that as a constraint;
// the caller replays it to get the other side. What is not linear becomes a fresh variable with a
// range that may be too wide, and the case is then no longer exact.
#pragma once

#include "runtime/abi/KernelTable.h"
#include "runtime/footprint/BlockSet.h"
#include "runtime/footprint/ByteSet.h"
#include "runtime/footprint/Folding.h"
#include "runtime/footprint/LinearSystem.h"

#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <variant>

namespace memcuda {

/// Memory whose contents the launch will not change.
class LaunchMemory {
public:
  virtual ~LaunchMemory() = default;
  virtual std::optional<uint64_t> load(Address address, unsigned bytes) = 0;
  /// Any address that `load` recognises as that variable's.
  virtual Address variableAddress(uint32_t variable) = 0;
};

/// Everything that a table's value depends on, besides the block and the thread.
struct KernelInputs {
  const abi::KernelTable &table;
  std::span<const std::byte> arguments;
  Shape shape;
  /// May be null; loads are then unknown.
  LaunchMemory *memory = nullptr;
  /// How boxes are numbered.
  Folding folding = {};
  /// As in KernelCall.
  std::optional<BlockBox> part;
};

/// What one case hands to the next.
struct CasePath {
  /// The sides to take. A case extends it with `true` when it meets a new decision.
  std::vector<bool> decisions;
  bool maySplit = true;
  /// Comparisons that turned out not to bound their loops, because a value may wrap.
  std::set<abi::NodeId> distrustedTests;

  /// Moves to the next path. Returns false after the last.
  bool advance();
};

/// The bytes by which an address moves for each step along the axes of the grid.
using Slope = std::array<int64_t, 3>;

/// Why the blocks of a box are not alike.
struct Unevenness {
  /// They differ along this axis.
  int axis = 0;
  /// Those before this block may be alike, or those from it on. It is 0 if no such cut is in sight.
  uint32_t cut = 0;
  /// They may be alike if that axis is folded at every so many blocks. Likewise.
  uint32_t period = 0;
};

class Case {
public:
  enum class Sign { Signed, Unsigned };

  Case(const KernelInputs &inputs, const BlockBox &box, CasePath &path)
      : inputs(inputs), nodes(inputs.table.nodes), box(box), path(path) {}

  /// Keeps the points where `condition` is `truth`.
  void assume(abi::NodeId condition, bool truth);
  /// The value as a true integer, not only modulo 2^width.
  Form integer(abi::NodeId node, Sign sign);

  /// If every block has the same points, keeps only the first block's, and says how `offset`
  /// differs in the others. Nothing more may be evaluated afterwards.
  std::variant<Slope, Unevenness> keepFirstBlock(Form &offset);

  LinearSystem system;
  /// Whether every point of `system` really happens.
  bool exact = true;
  /// There were too many variables. Nothing else in this case can be trusted.
  bool overflowed = false;

private:
  // Case.cpp: values and decisions.
  Form value(abi::NodeId node);
  Form compute(const abi::Node &node, abi::NodeId id);
  Form leaf(const abi::Node &node);
  Form toInteger(const Form &form, unsigned width, Sign sign);
  Form variable(Interval range);
  Form opaque(Interval range);
  Form anything(unsigned width);
  std::optional<bool> atMost(const Form &form, Wide limit);
  std::optional<bool> decide(abi::NodeId condition);
  std::optional<bool> isZero(const Form &form);
  Form difference(const abi::Node &comparison);
  Form logic(const abi::Node &node);
  Form select(const abi::Node &node);
  Form extreme(const abi::Node &node, Sign sign, bool smaller);

  // CaseArithmetic.cpp: what is not linear.
  Form multiply(const Form &a, const Form &b, unsigned width);
  Form floorQuotient(const Form &dividend, int64_t divisor);
  Form divide(const abi::Node &node, Sign sign, bool wantRemainder);
  Form divideByVarying(const Form &dividend, const Form &divisor, bool wantRemainder);
  Form shift(const abi::Node &node);
  Form bitwise(const abi::Node &node);
  std::optional<Form> masked(const Form &form, uint64_t mask, unsigned width);

  // CaseLoops.cpp: which iterations exist.
  class LoopBound;
  Form counter(abi::NodeId id);

  // CaseBlocks.cpp: how blocks differ.
  Interval blocksAlong(int axis) const;
  Form blockIndexAlong(int realAxis);
  uint32_t periodAlong(int axis) const;
  Unevenness cutAround(int axis, Interval alike) const;
  std::optional<Unevenness> unevennessFrom(const Constraint &constraint) const;

  static Interval rangeOfType(unsigned width, Sign sign);

  struct Quotient {
    Form dividend;
    int64_t divisor;
    Form result;
  };

  const KernelInputs &inputs;
  const std::vector<abi::Node> &nodes;
  const BlockBox &box;
  CasePath &path;
  size_t decisionsMade = 0;
  /// Per axis: `blockIdx`, which is a variable if the box has several and the access uses it.
  std::array<std::optional<Form>, 3> blockIndex;
  /// Most cases fit in here, and so never allocate for their values.
  std::array<std::byte, 32768> storage;
  std::pmr::monotonic_buffer_resource arena{storage.data(), storage.size()};
  std::pmr::map<abi::NodeId, Form> values{&arena};
  std::pmr::map<std::pair<abi::NodeId, Sign>, Form> integers{&arena};
  std::vector<Quotient> quotientsMade;
};

} // namespace memcuda

// What the compiler knows about a kernel, in the form that the runtime evaluates at each launch.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace memcuda::abi {

/// An index into KernelTable::nodes. Operands come before their users.
using NodeId = uint32_t;
inline constexpr uint32_t none = UINT32_MAX;

/// Integer operations with the machine's meaning: results wrap at the node's width.
enum class Op : uint8_t {
  Constant, ///< `value`.
  Argument, ///< The bytes at offset `value` of the packed arguments.
  Variable, ///< The address of variable number `value` of the unit.
  // The built-in variables. `value` is the axis.
  ThreadIndex,
  BlockIndex,
  BlockSize,
  GridSize,
  Counter, ///< How many iterations loop number `value` has completed.
  Unknown, ///< Any value. `value` tells unknowns apart.
  UpTo,    ///< Any value from 0 to `a`, unsigned. `value` tells them apart.
  Load,    ///< The memory at address `a`, which is the same for every thread.
  Add,
  Subtract,
  Multiply,
  DivideSigned,
  DivideUnsigned,
  RemainderSigned,
  RemainderUnsigned,
  ShiftLeft,
  ShiftRightSigned,
  ShiftRightUnsigned,
  And,
  Or,
  Xor,
  ExtendSigned,
  ExtendUnsigned,
  Truncate,
  MinSigned,
  MinUnsigned,
  MaxSigned,
  MaxUnsigned,
  Equal,
  LessSigned,
  LessUnsigned,
  Select, ///< `a ? b : c`.
};

struct Node {
  Op op = Op::Constant;
  uint8_t width = 64;
  NodeId a = none;
  NodeId b = none;
  NodeId c = none;
  uint64_t value = 0;

  auto operator<=>(const Node &) const = default;
};

/// A comparison that is made in every iteration, and ends the loop unless it gives `expected`.
struct LoopTest {
  NodeId comparison = none;
  bool expected = true;
};

struct Loop {
  std::vector<LoopTest> tests;
  /// Whether nothing but the tests ends the loop.
  bool complete = false;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
};

enum class AccessKind : uint8_t { Read, Write, Atomic };

/// How an atomic whose result is unused joins its operand to memory. Order matters to none of
/// these, rounding aside.
enum class Fold : uint8_t {
  None,
  Add,
  AddFloat,
  MinSigned,
  MinUnsigned,
  MaxSigned,
  MaxUnsigned,
  And,
  Or,
  Xor,
};

/// One place where a kernel touches memory that it reaches through an argument.
struct Access {
  /// An index into KernelTable::pointers, or `none` for an address loaded from a variable.
  uint32_t pointer = 0;
  AccessKind kind = AccessKind::Read;
  /// The first byte's distance from the pointer.
  NodeId offset = none;
  uint32_t bytes = 0;
  /// The access happens only where this is true.
  NodeId guard = none;
  /// Whether it also always happens where the guard is true.
  bool certain = false;
  /// False if the offset depends on something that no analysis bounds.
  bool bounded = true;
  /// The address was loaded from memory that `pointer` reaches; `offset` means nothing.
  bool indirect = false;
  SourceLine where;
  /// Only for 4 or 8 bytes.
  Fold fold = Fold::None;
};

struct Parameter {
  std::string name;
  /// Its place in the packed arguments.
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// A pointer that is a parameter, or lies inside one.
struct Pointer {
  /// As the kernel would spell it: `x`, `view.data`.
  std::string name;
  uint32_t parameter = 0;
  /// Its place in the packed arguments.
  uint32_t offset = 0;
  /// Pointers with the same number are compared or subtracted, so their distance must be kept.
  uint32_t family = 0;
  /// The kernel looks at the address bits below this power of two.
  uint64_t alignment = 1;
  /// The kernel stores the address, or uses it in a way that a moved copy would show.
  bool escapes = false;
  SourceLine escapesAt;
  /// Every store through it writes aligned values of this many bytes. 0 if they differ.
  uint8_t storeBytes = 0;
};

/// Why a kernel cannot do something. An empty `what` means that it can.
struct Obstacle {
  std::string what;
  SourceLine where;

  explicit operator bool() const { return !what.empty(); }
};

/// What a kernel does that no access shows.
struct Effects {
  bool prints = false;
  bool readsTextures = false;
  bool usesSurfaces = false;
};

/// What a kernel's threads do, for the cost model. Nothing that must be right relies on it.
struct Profile {
  /// A part of the code.
  struct Place {
    /// The innermost loop around it, or `none`.
    uint32_t loop = none;
    /// When a thread gets there, in an iteration of that loop.
    NodeId guard = none;
    /// Whether neighbouring threads may disagree about the guard's unknowns.
    bool diverges = false;
  };

  struct Repetition {
    /// Its loop comes before this one.
    Place entry;
    Loop loop;
    /// If a counter doubles or halves in each iteration, its largest value.
    NodeId span = none;
    /// The tests come after the body.
    bool runsOnce = false;
    /// Whether neighbouring threads may leave at different times for their data.
    bool diverges = false;
  };

  struct Stretch {
    Place place;
    /// How many of each abi::Operation.
    std::vector<float> operations;
  };

  enum class CpuCode : uint8_t { Vector, Scalar };

  /// Its own, without addresses. Only a Select of width 1 has unknown operands.
  std::vector<Node> nodes;
  std::vector<Repetition> loops;
  /// An older object has none.
  std::vector<Stretch> stretches;
  /// The kernel calls functions whose work is guessed.
  bool hasCalls = false;
  CpuCode cpuCode = CpuCode::Vector;
};

struct KernelTable {
  /// The name in the GPU code, and the name for people.
  std::string symbol;
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<Pointer> pointers;
  std::vector<Node> nodes;
  std::vector<Loop> loops;
  std::vector<Access> accesses;
  /// Indices into UnitTable::variables. The written ones are among the used ones.
  std::vector<uint32_t> usedVariables;
  std::vector<uint32_t> writtenVariables;
  /// What makes the blocks run in one piece.
  Obstacle chunkObstacle;
  /// What leaves the kernel without a CPU version.
  Obstacle cpuObstacle;
  Effects effects;
  /// Whether a block may run for far longer than the bytes that it touches suggest.
  bool hasHiddenWork = true;
  Profile profile;
  /// What may let it tell the shape of its blocks.
  Obstacle shapeObstacle = {"code that was not analysed for this"};
  /// What keeps it from other GPUs and ranks, besides its effects and the variables that it writes.
  Obstacle deviceTie = {"code that was not analysed for this"};
  /// Beside a real GPU, the CPU would store the address of its own copy.
  bool storesVariableAddress = false;

  uint32_t argumentBytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().bytes;
  }
};

/// A `__device__` or `__constant__` variable.
struct Variable {
  std::string symbol;
  uint64_t bytes = 0;
};

struct UnitTable {
  std::vector<KernelTable> kernels;
  std::vector<Variable> variables;
};

/// The encoding is private to one version of the interface, and is never stored outside objects.
std::string encode(const UnitTable &table);
UnitTable decode(std::string_view bytes);

} // namespace memcuda::abi

// What the analysis of host code found, for emission to turn into edits.
#pragma once

#include "pragmas/Directive.h"
#include "rewriter/pipeline/PipelineFacts.h"
#include "rewriter/sites/LaunchSite.h"

#include <map>
#include <optional>

namespace memcuda {

/// An expression for an object, which is safe to evaluate where it is to be used.
struct NamedOwner {
  std::string text;
  bool variableLength = false;

  bool operator==(const NamedOwner &) const = default;
};

/// The allocations that a pointer may lie in. The runtime finds out which one holds it.
struct Candidates {
  std::vector<NamedOwner> owners;
  /// On the host it always points into a noted heap block.
  bool heap = false;
  /// A caller may have its allocation on loan.
  bool loaned = false;

  bool empty() const { return owners.empty() && !heap && !loaned; }
};

struct SectionFacts {
  bool variableLength = false;
  /// Set for a pointer that stands alone.
  std::optional<Candidates> rest;
};

/// Holds for every instantiation of the launch.
struct LaunchFacts {
  const LaunchDirective *directive = nullptr;
  LaunchSite site;

  bool hasSharedBytes = false;
  /// The first token of the user's stream, if there is one.
  clang::SourceLocation stream;
  /// The `>>>`.
  clang::SourceLocation configurationEnd;

  /// One for each of the directive's sections.
  std::vector<SectionFacts> sections;
  /// By the number of the kernel's parameter.
  std::map<unsigned, Candidates> parameters;
};

/// An allocation whose block a launch will look up.
struct HeapSource {
  enum class Kind {
    /// A C function whose last argument is the size. `range` is its name.
    Function,
    /// `calloc`, likewise.
    ProductFunction,
    /// `new T[count]` or `make_unique<T[]>(count)`.
    Array,
    /// `new T`.
    Object,
    /// Pinned memory, which the link-time layer notes.
    AlreadyNoted,
  };

  Kind kind = Kind::Function;
  clang::SourceRange range;
  clang::SourceRange count;
};

/// An argument of a call whose allocation a launch in the callee needs.
struct LentArgument {
  clang::SourceRange range;
  Candidates candidates;
};

/// A lambda whose `[=]` must be spelled out.
struct CaptureList {
  clang::SourceLocation bracket;
  /// What `=` stands for, with commas. These follow the captures that are already listed.
  std::string names;
};

/// How the statement of a `use_device` gets the device addresses of one section.
struct DeviceAccess {
  /// Of the copy or the shift.
  std::string name;
  /// Set if the section is about a local pointer. A copy with the device address then stands in for
  /// that variable. Otherwise each use is an address, which is shifted.
  std::string variable;
  std::vector<clang::SourceRange> uses;
  /// The `]` of each lambda whose list must also capture the copy or the shift.
  std::vector<clang::SourceLocation> captures;
  /// The `[` of each lambda that captures the copy in place of the variable.
  std::vector<clang::SourceLocation> closures;
};

/// Holds for every instantiation of the directive.
struct ResidencyFacts {
  const ResidencyDirective *directive = nullptr;
  abi::SourceLine where;
  /// One for each of the directive's sections.
  std::vector<SectionFacts> sections;

  /// The directive's statement ends with this token or, if `endsAtSemicolon`, with the first `;`
  /// from here that is outside brackets.
  clang::SourceLocation tail;
  bool endsAtSemicolon = false;

  /// False in a template that Clang did not instantiate, whose statement is left as it is.
  bool isInstantiated = false;
  /// For `data`: no host code that could read its data is seen to follow it.
  bool unreadAfterwards = false;
  /// For `use_device`: one for each section.
  std::vector<DeviceAccess> accesses;
};

/// A call that copies or fills memory, inside the statement of a `data` directive.
struct KeptCall {
  enum class Kind { CopyBytes, SetBytes, Copy, CopyN, Fill, FillN };

  Kind kind = Kind::CopyBytes;
  /// The function's name, with its qualifiers.
  clang::SourceRange callee;
  llvm::StringRef name;
  abi::SourceLine where;
  /// An `update device` of its target may follow, so the host's copy must get the result.
  bool onHost = false;
};

struct PinnedAllocation {
  enum class Kind { Malloc, Calloc, AlignedAlloc, NewArray, NothrowNewArray };

  Kind kind = Kind::Malloc;
  /// The function's name, or the first token of the `new` expression.
  clang::SourceRange range;
};

/// An edit may be listed several times, once for each launch or instantiation that needs it.
struct HostFacts {
  std::vector<CaptureList> captureLists;
  std::vector<LaunchFacts> launches;
  std::vector<HeapSource> heapSources;
  std::vector<LentArgument> loans;
  /// In the order of the source.
  std::vector<ResidencyFacts> residency;
  std::vector<PipelineFacts> pipelines;
  std::vector<KeptCall> keptCalls;
  std::vector<const PinnedDirective *> pins;
  std::vector<PinnedAllocation> pinnedAllocations;
};

} // namespace memcuda

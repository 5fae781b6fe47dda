// Decides how a launch learns the extent of a pointer's allocation.
#pragma once

#include "rewriter/sites/HostAnalysis.h"
#include "rewriter/sites/Origins.h"

namespace memcuda {

/// A pointer in one instantiation of a launch.
struct TracedPointer {
  /// The argument or section that it is in.
  const clang::Expr *operand = nullptr;
  Origins origins;
};

/// The pointers that one piece of generated text is about, for each instantiation that has any.
using Instantiations = std::vector<std::vector<const TracedPointer *>>;

/// Chooses candidates, and adds the edits elsewhere that they rely on to `facts`.
class AllocationFinder {
public:
  AllocationFinder(const ProgramIndex &index, CanEdit canEdit, HostFacts &facts)
      : index(index), canEdit(canEdit), facts(facts) {}

  /// `instantiations` has an entry, which may be empty, for every instantiation of the launch.
  Candidates choose(const Instantiations &instantiations);

  /// `bases` has the section's base in each instantiation. If `needsAllocation`, reports a pointer
  /// that stands alone without a visible one.
  SectionFacts describeSection(const Section &section, llvm::ArrayRef<const TracedPointer *> bases,
                               bool needsAllocation);

  /// For a pointer that `choose` has seen: the text of its allocation, or nothing if it has none.
  std::string describe(const TracedPointer &pointer) const { return descriptions.lookup(&pointer); }

private:
  bool canEditHostCode(const clang::Expr &expression, clang::SourceRange range) const;
  bool canNote(const HeapOrigin &block, const clang::Expr &operand) const;
  bool isAlwaysNoted(const TracedPointer &pointer) const;
  std::string noteBlocks(const Origins &origins);
  std::vector<NamedOwner> chooseOwners(const Instantiations &instantiations);
  std::string borrow(const TracedPointer &pointer, unsigned depth);
  std::string lend(const clang::Expr &argument, const ParameterOrigin &parameter, unsigned depth);

  const ProgramIndex &index;
  CanEdit canEdit;
  HostFacts &facts;
  llvm::DenseMap<const TracedPointer *, std::string> descriptions;
  /// What each argument that has been considered for a loan lends.
  std::map<std::tuple<const clang::Expr *, FieldPath, bool>, std::string> lent;
};

/// Whether a pointer is only ever null, device memory or managed memory.
bool needsNoBound(const Origins &origins);

} // namespace memcuda

// The functions of a translation unit: which of them launch, and which may be edited.
#pragma once

#include "pragmas/DirectiveReader.h"
#include "rewriter/residency/SourceText.h"
#include "rewriter/sites/HostAnalysis.h"
#include "rewriter/sites/ProgramIndex.h"

#include "llvm/ADT/MapVector.h"

namespace memcuda::unasked {

class Program {
public:
  /// The functions that share one text: a template's instantiations, or a single function.
  using Instances = llvm::SmallVector<const clang::FunctionDecl *, 1>;

  Program(clang::ASTContext &context, const DirectiveReader &directives, CanEdit canEdit,
          const TokenStream &stream, const HostFacts &facts);

  /// By the place of the body.
  const llvm::MapVector<clang::SourceLocation, Instances> &texts() const { return instances; }
  /// The directive of an annotated launch, or null.
  const LaunchDirective *directiveOf(const clang::Stmt &statement) const;

  /// Whether an annotated launch is in sight, through calls in the user's code too.
  bool launches(const clang::FunctionDecl &function) const { return launching.contains(&function); }
  bool holdsLaunch(const clang::Stmt &statement) const { return holders.contains(&statement); }

  /// Whether calls of the runtime can be put into the function's body.
  bool canEdit(const clang::FunctionDecl &function);
  /// Whether the linker may pick another file's copy of the function.
  bool isShared(const clang::FunctionDecl &function) const;
  /// Whether every file that has a copy guards it, be it called in a Stay there or not. These are
  /// the shared functions that every such file sees launching.
  bool isAlwaysGuarded(const clang::FunctionDecl &function);
  /// Whether edits of the body cover all that a call does, and are sure to be linked.
  bool canGuard(const clang::FunctionDecl &function);
  /// Whether its guards only hold if this file's calls of it are inlined, so that the linker has no
  /// say.
  bool needsInlining(const clang::FunctionDecl &function) const {
    return isShared(function) && !launching.lookup(&function);
  }
  /// Nothing if the host compiler might refuse, or the code might grow much.
  std::optional<Edit> forceInlining(const clang::FunctionDecl &function);

  clang::ASTContext &context;
  ProgramIndex index;
  SourceText text;
  /// Templates with a launch in their text.
  std::vector<const clang::FunctionDecl *> launchingTemplates;
  /// Where the copies and fills begin that a `data` region hands to the runtime.
  llvm::DenseSet<clang::SourceLocation> keptCalls;
  /// Clang skipped a function, which may use any global and instantiate any template.
  bool hasUnreadCode = false;
  /// `longjmp` would leave a Stay without ending it.
  bool jumpsAcrossCalls = false;

private:
  class Finder;

  void findLaunchingFunctions();
  bool markHolders(const clang::Stmt *statement);
  bool isVisibleWith(const clang::FunctionDecl &callee, const clang::Stmt &call) const;
  bool isCalledPerElement(const clang::FunctionDecl &function) const;
  bool fitsInlined(const clang::FunctionDecl &function, int &budget) const;

  CanEdit canEditRange;
  llvm::MapVector<clang::SourceLocation, Instances> instances;
  llvm::DenseMap<clang::SourceLocation, const LaunchDirective *> directivesByPlace;
  /// The value says whether every file that defines the function sees it launch.
  llvm::DenseMap<const clang::FunctionDecl *, bool> launching;
  llvm::DenseSet<const clang::Stmt *> holders;
  llvm::DenseMap<const clang::FunctionDecl *, bool> editable;
  llvm::DenseMap<const clang::FunctionDecl *, bool> guardable;
};

/// Null unless `statement` is a direct call of a function that this file defines.
const clang::FunctionDecl *definitionCalledBy(const clang::Stmt &statement);

/// `do { … } while (0)` is not one.
bool isLoop(const clang::Stmt &statement);

/// Whether `statement`, or anything in it, satisfies `test`. The bodies of lambdas are in it.
bool containsAny(const clang::Stmt *statement, llvm::function_ref<bool(const clang::Stmt &)> test);

/// Whether the function has template parameter packs, whose expressions mean nothing alone.
bool hasPacks(const clang::FunctionDecl &function);

} // namespace memcuda::unasked

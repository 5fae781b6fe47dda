// The memory that a piece of a pipeline's host code reads and writes.
#pragma once

#include "rewriter/pipeline/PipelineFacts.h"
#include "rewriter/sites/ProgramIndex.h"

namespace memcuda::pipelines {

/// Why something takes the slow way.
struct Reason {
  clang::SourceLocation where;
  std::string what;
};

struct HostTouches {
  struct Variable {
    /// Null for a member of `*this`.
    const clang::ValueDecl *declaration;
    NamedObject object;
    /// It is a container, and may be resized or get other memory.
    bool isResized = false;
    /// That is only because a function of the program's takes it by reference.
    bool isPassedOn = false;
  };

  /// Without arrays, constants, the library's variables, and those that the code itself declares.
  std::vector<Variable> variables;
  /// The arrays and containers whose elements it uses by their names.
  std::vector<NamedObject> arrays;
  /// What it reaches through a pointer or an index.
  std::vector<TouchedElement> elements;
  /// If it may touch anything else.
  std::optional<Reason> opaque;
};

/// The bodies of lambdas count only if they `runHere`.
HostTouches findTouches(const ProgramIndex &index, const clang::Stmt &code, bool runHere);

} // namespace memcuda::pipelines

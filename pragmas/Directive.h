// A directive as the user wrote it, after macro expansion.
#pragma once

#include "clang/Basic/SourceLocation.h"
#include "clang/Lex/Token.h"

#include <string>
#include <vector>

namespace memcuda {

enum class Intent { In, Out, InOut };
enum class Placement { Auto, Gpu, Cpu };

/// A host expression in a clause.
struct Operand {
  std::vector<clang::Token> tokens;
  /// The delimiter that follows it.
  clang::SourceLocation end;

  bool empty() const { return tokens.empty(); }
  clang::SourceLocation begin() const { return tokens.front().getLocation(); }
};

/// The built-in variables that a section mentions.
struct BlockVariables {
  bool blockIdx = false;
  bool blockDim = false;
  bool gridDim = false;

  bool any() const { return blockIdx || blockDim || gridDim; }
};

/// `base[first : count]`, `base[: count]`, or `base` alone.
struct Section {
  Intent intent = Intent::In;
  Operand base;
  Operand first;
  Operand count;
  BlockVariables blockVariables;
  std::string text;

  bool standsAlone() const { return count.empty(); }
  /// For a section that stands alone: how to write it with bounds.
  std::string withBounds() const {
    return (base.tokens.size() == 1 ? text : "(" + text + ")") + "[0 : count]";
  }
  bool isPerBlock() const { return blockVariables.any(); }
};

struct LaunchDirective {
  /// The word `launch`. No two directives share it, even if they come from one macro.
  clang::SourceLocation location;
  /// From the `#` or `_Pragma` to the directive's end.
  clang::CharSourceRange extent;

  std::vector<Section> sections;
  Placement placement = Placement::Auto;
  bool async = false;

  /// The first token after the directive.
  clang::SourceLocation statement;
  /// What stands before `<<<`.
  std::string kernelText;
};

} // namespace memcuda

// A directive as the user wrote it, after macro expansion.
#pragma once

#include "clang/Basic/SourceLocation.h"
#include "clang/Lex/Token.h"

#include <optional>
#include <string>
#include <vector>

namespace memcuda {

/// The clause that a section stands in.
enum class Intent {
  // `launch` and `stage`.
  In,
  Out,
  InOut,
  // `data` and `map`.
  Keep,
  Scratch,
  // `unmap`.
  CopyBack,
  Discard,
  // `update`.
  Host,
  Device,
  // `use_device`.
  Written,
  ReadOnly,
  // `pipeline`.
  Buffer,
};

enum class Placement { Auto, Gpu, Cpu };

/// A host expression in a clause.
struct Operand {
  std::vector<clang::Token> tokens;
  /// The delimiter that follows it.
  clang::SourceLocation end;

  bool empty() const { return tokens.empty(); }
  clang::SourceLocation begin() const { return tokens.front().getLocation(); }
};

/// The built-in variables that a section or a filter mentions.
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

/// A condition that each block must meet.
struct FilterClause {
  Operand condition;
  BlockVariables blockVariables;
};

struct Directive {
  /// The directive's name. No two directives share it, even if they come from one macro.
  clang::SourceLocation location;
  /// From the `#` or `_Pragma` to the directive's end.
  clang::CharSourceRange extent;
};

struct LaunchDirective : Directive {
  std::vector<Section> sections;
  Placement placement = Placement::Auto;
  bool async = false;
  bool tunes = false;
  std::optional<FilterClause> filter;

  /// The first token after the directive.
  clang::SourceLocation statement;
  /// What stands before `<<<`.
  std::string kernelText;

  /// Whether it stands for a directive that `--memcuda-auto` implies.
  bool isAutomatic() const { return extent.isInvalid(); }
};

struct ResidencyDirective : Directive {
  enum class Kind { Data, Map, Unmap, Update, UseDevice, Tasks, Pipeline, Stage };

  Kind kind = Kind::Data;
  llvm::StringRef name;
  std::vector<Section> sections;

  /// Whether it applies to the statement after it. The others are statements themselves.
  bool takesStatement() const {
    return kind == Kind::Data || kind == Kind::UseDevice || kind == Kind::Tasks || isOfPipeline();
  }
  bool isOfPipeline() const { return kind == Kind::Pipeline || kind == Kind::Stage; }
  /// Whether `memcpy` and its kin act where the data is, inside its statement.
  bool actsOnCopies() const { return kind == Kind::Data || kind == Kind::Tasks; }
  bool keeps() const { return kind == Kind::Data || kind == Kind::Map; }
};

struct PinnedDirective : Directive {
  /// From the first token after the directive to the next `;` outside brackets.
  clang::SourceRange statement;
};

} // namespace memcuda

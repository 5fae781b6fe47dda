// What the tokens so far say about whether a statement can come next.
#pragma once

#include "clang/Lex/Token.h"
#include "llvm/ADT/SmallVector.h"

namespace memcuda {

/// The parser cannot be asked: it reads ahead, and sets the bodies of member functions aside.
class StatementPlace {
public:
  void observe(const clang::Token &token);

  /// False only where that is certain. The members of a class look like statements here.
  bool mayBeginStatement() const;
  /// Whether the next statement is the body of an `if`, an `else`, a loop or a `switch`.
  bool isUnbracedBody() const;

private:
  enum class Bracket { Namespace, Block, Other };

  llvm::SmallVector<Bracket> open;
  clang::tok::TokenKind previous = clang::tok::unknown;
  /// Whether a `{` would open a namespace or a linkage specification.
  bool inNamespaceHead = false;
};

} // namespace memcuda

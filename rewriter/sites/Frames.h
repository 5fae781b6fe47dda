// The calls that a trace has entered, which tell what a callee's parameters and `this` are.
#pragma once

#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

struct Frame {
  Call call;
  const Frame *caller = nullptr;
  unsigned depth = 0;
};

class Frames {
public:
  explicit Frames(const ProgramIndex &index) : index(index) {}

  /// Null if the callee's code is not known, or the calls nest too deeply.
  const Frame *enter(const Call &call, const Frame *caller);

  /// The frame, out of `frame` and its callers, whose object `self` points to. May be null.
  const Frame *binding(const clang::CXXThisExpr &self, const Frame *frame) const;

private:
  const ProgramIndex &index;
  std::deque<Frame> frames;
};

/// The argument that `variable` is the parameter for, or null, and the frame that it is written in.
std::pair<const clang::Expr *, const Frame *> boundArgument(const clang::VarDecl &variable,
                                                            const Frame *frame);

} // namespace memcuda

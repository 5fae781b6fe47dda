#include "rewriter/sites/Frames.h"

#include "clang/AST/ASTLambda.h"

using namespace clang;

namespace memcuda {
namespace {

constexpr unsigned maximumDepth = 8;

const Frame *frameOf(const DeclContext *function, const Frame *frame) {
  while (frame && !declaresSameEntity(frame->call.callee, dyn_cast_or_null<FunctionDecl>(function)))
    frame = frame->caller;
  return frame;
}

} // namespace

const Frame *Frames::enter(const Call &call, const Frame *caller) {
  unsigned depth = caller ? caller->depth + 1 : 0;
  if (depth == maximumDepth || !index.knowsCodeOf(*call.callee))
    return nullptr;
  return &frames.emplace_back(Frame{call, caller, depth});
}

const Frame *Frames::binding(const CXXThisExpr &self, const Frame *frame) const {
  const FunctionDecl *function = index.functionOf(self);
  frame = frameOf(function, frame);
  // Inside a lambda, `this` is not the closure.
  return frame && frame->call.object && !isLambdaCallOperator(function) ? frame : nullptr;
}

std::pair<const Expr *, const Frame *> boundArgument(const VarDecl &variable, const Frame *frame) {
  const auto *parameter = dyn_cast<ParmVarDecl>(&variable);
  frame = parameter ? frameOf(parameter->getDeclContext(), frame) : nullptr;
  if (!frame)
    return {};
  return {frame->call.argumentFor(*parameter), frame->caller};
}

} // namespace memcuda

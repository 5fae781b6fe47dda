#include "rewriter/pipeline/Loop.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/pipeline/Uses.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda::pipelines {
namespace {

using Kind = ResidencyDirective::Kind;

const Stmt *bodyOf(const Stmt *loop) {
  if (const auto *counted = dyn_cast_or_null<ForStmt>(loop))
    return counted->getBody();
  const auto *range = dyn_cast_or_null<CXXForRangeStmt>(loop);
  return range ? range->getBody() : nullptr;
}

/// Finds the jumps that leave a stage.
class ExitCheck {
public:
  ExitCheck(const ResidencyStatement &stage, const FunctionDecl &function, bool isFirst)
      : stage(stage), function(function), isFirst(isFirst) {}

  bool passes() {
    forEachPart(stage.body, [&](const Stmt &part) {
      if (const auto *label = dyn_cast<LabelStmt>(&part))
        labels.insert(label->getDecl());
    });
    search(stage.body, /*inLoop=*/false, /*inSwitch=*/false);
    return !failed;
  }

private:
  void search(const Stmt *statement, bool inLoop, bool inSwitch) {
    if (!statement || isa<LambdaExpr>(statement))
      return;
    const auto *jump = dyn_cast<GotoStmt>(statement);
    if (isa<ReturnStmt, CoreturnStmt>(statement))
      error(*statement, "'return' cannot leave a stage; throw an exception, or 'break' in the "
                        "pipeline's first stage");
    else if (jump && !labels.contains(jump->getLabel()))
      error(*statement, "'goto' cannot leave a stage");
    else if (!isFirst && !inLoop && isa<ContinueStmt>(statement))
      error(*statement, "'continue' can only leave a stage that is the pipeline's first actor");
    else if (!isFirst && !inLoop && !inSwitch && isa<BreakStmt>(statement))
      error(*statement, "'break' can only leave a stage that is the pipeline's first actor, since "
                        "later iterations have begun by the time another one runs");
    for (const Stmt *child : statement->children())
      search(child, inLoop || isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(statement),
             inSwitch || isa<SwitchStmt>(statement));
  }

  void error(const Stmt &jump, StringRef message) {
    reportErrorIn(function, jump.getBeginLoc(), message);
    failed = true;
  }

  const ResidencyStatement &stage;
  const FunctionDecl &function;
  bool isFirst;
  llvm::SmallPtrSet<const LabelDecl *, 4> labels;
  bool failed = false;
};

/// Returns false after an error.
bool addStatement(const ProgramIndex &index, const Stmt &statement, Loop &loop) {
  const FunctionDecl &function = *index.functionOf(statement);
  const auto *expression = dyn_cast<Expr>(&statement);
  const Stmt &bare = expression ? *expression->IgnoreImplicit() : statement;
  std::optional<ResidencyStatement> directive = index.asResidency(statement);
  if (directive && directive->directive->kind == Kind::Stage) {
    bool isFirst = loop.launches.empty() && loop.stages.empty();
    loop.beginsWithStage = loop.beginsWithStage || isFirst;
    loop.stages.push_back(*directive);
    return directive->body && ExitCheck(*directive, function, isFirst).passes();
  }
  if (index.annotatedCall(bare)) {
    loop.launches.push_back(&bare);
  } else if (const auto *declarations = dyn_cast<DeclStmt>(&statement)) {
    loop.declarations.push_back(declarations);
  } else if (!isa<NullStmt>(statement)) {
    reportErrorIn(function, statement.getBeginLoc(),
                  isa<CUDAKernelCallExpr>(bare)
                      ? "a launch in a pipeline needs '#pragma memcuda launch'"
                      : "between the actors of a pipeline there can only be declarations; put "
                        "'#pragma memcuda stage' before this statement");
    return false;
  }
  return true;
}

} // namespace

const ResidencyStatement *Loop::stageAround(const ProgramIndex &index, const Stmt &part) const {
  auto stage = llvm::find_if(
      stages, [&](const ResidencyStatement &each) { return index.encloses(*each.body, part); });
  return stage == stages.end() ? nullptr : &*stage;
}

std::optional<Loop> readLoop(const ProgramIndex &index, const ResidencyStatement &pipeline) {
  Loop loop = {pipeline, pipeline.body};
  while (const auto *hinted = dyn_cast_or_null<AttributedStmt>(loop.statement))
    loop.statement = hinted->getSubStmt();
  loop.body = bodyOf(loop.statement);
  if (!loop.body) {
    reportErrorIn(*index.functionOf(*pipeline.whole), pipeline.directive->location,
                  "'#pragma memcuda pipeline' must be followed by a 'for' loop; for a stream of "
                  "unknown length, write 'for (;;)' and 'break' in the first stage");
    return std::nullopt;
  }
  bool isRight = true;
  const auto *block = dyn_cast<CompoundStmt>(loop.body);
  for (const Stmt *statement :
       block ? ArrayRef<const Stmt *>(block->body_begin(), block->body_end()) : ArrayRef(loop.body))
    isRight = addStatement(index, *statement, loop) && isRight;
  return isRight ? std::optional(std::move(loop)) : std::nullopt;
}

bool checkPlaceOfStage(const ProgramIndex &index, const ResidencyStatement &stage) {
  const Stmt *body = stage.whole;
  if (const Stmt *block = index.parentOf(*body); isa_and_nonnull<CompoundStmt>(block))
    body = block;
  const Stmt *outer = index.parentOf(*body);
  outer = bodyOf(outer) == body ? index.parentOf(*outer) : nullptr;
  while (isa_and_nonnull<AttributedStmt>(outer))
    outer = index.parentOf(*outer);
  std::optional<ResidencyStatement> pipeline = outer ? index.asResidency(*outer) : std::nullopt;
  if (pipeline && pipeline->directive->kind == Kind::Pipeline)
    return true;
  reportErrorIn(*index.functionOf(*stage.whole), stage.directive->location,
                "'#pragma memcuda stage' must stand directly in the loop of a '#pragma memcuda "
                "pipeline'");
  return false;
}

} // namespace memcuda::pipelines

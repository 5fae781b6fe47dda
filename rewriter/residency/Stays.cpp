#include "rewriter/residency/Stays.h"

#include "rewriter/emission/AbiText.h"
#include "rewriter/residency/CountedLoops.h"
#include "rewriter/residency/Sparing.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using llvm::formatv;

namespace memcuda::unasked {
namespace {

using Run = ArrayRef<const Stmt *>;

/// Puts a hint before the last launch of a statement, where that is cheap to know.
class Hinter {
public:
  Hinter(Guards &guards, const FunctionDecl &function, std::string hint, StringRef flagKind)
      : guards(guards), program(guards.program), function(function), hint(std::move(hint)),
        flagKind(flagKind) {}

  std::vector<Edit> editsFor(const Stmt &statement) {
    return descend(statement) ? std::move(edits) : std::vector<Edit>();
  }

private:
  bool descend(const Stmt &statement) {
    if (program.text.preambleOf(statement.getBeginLoc()) == Preamble::Unseen)
      return false;
    if (const auto *block = dyn_cast<CompoundStmt>(&statement)) {
      for (const Stmt *part : llvm::reverse(block->body()))
        if (program.holdsLaunch(*part))
          return descend(*part);
      return false;
    }
    if (const Stmt &loop = withoutHints(statement); &loop != &statement)
      return descend(loop);
    if (const auto *once = dyn_cast<DoStmt>(&statement); once && !isLoop(statement))
      return descend(*once->getBody());
    if (std::optional<CountedLoop> counted = asCountedLoop(statement, program.context))
      return flagLastIteration(*counted, *cast<ForStmt>(statement).getBody());
    if (!isa<Expr>(statement))
      return false;

    const Plan &plan = guards.planOf(statement, function);
    std::optional<TokenRange> tokens = program.text.statementTokens(statement);
    if (!tokens || plan.launchCount != 1 || !plan.pauses.empty())
      return false;
    std::string condition = flags.empty() ? "" : "if (" + llvm::join(flags, " && ") + ") ";
    edits.push_back({*tokens, "{ " + condition + hint + "; ", " }"});
    return true;
  }

  /// The flag is set first, since the body may hide the names in it.
  bool flagLastIteration(const CountedLoop &loop, const Stmt &body) {
    std::optional<TokenRange> tokens = program.text.statementTokens(body);
    std::optional<std::string> limit = program.text.spell(*loop.limit);
    std::optional<std::string> counter = program.text.spell(*loop.counterUse);
    if (!tokens || !limit || !counter || !isRepeatable(*loop.limit) ||
        !isRepeatable(*loop.counterUse) || isEnteredByJump(&body, function))
      return false;
    flags.push_back(guards.nameFor(flagKind, tokens->first));
    edits.push_back({*tokens,
                     formatv("{{ const bool {0} = {1}({2}).value + {3} {4}{5} {1}({6}).value; ",
                             flags.back(), abiName("Integer"), *counter, loop.step,
                             loop.step > 0 ? '>' : '<', loop.isInclusive ? "" : "=", *limit),
                     " }"});
    return descend(body);
  }

  Guards &guards;
  Program &program;
  const FunctionDecl &function;
  std::string hint;
  StringRef flagKind;
  std::vector<std::string> flags;
  std::vector<Edit> edits;
};

bool isLabel(const Stmt &statement) { return isa<LabelStmt, SwitchCase>(statement); }

class Chooser {
public:
  Chooser(const FunctionDecl &function, Guards &guards)
      : function(function), guards(guards), program(guards.program) {}

  Choice choose() {
    search(*function.getBody());
    hintRegions(function.getBody());
    return std::move(choice);
  }

private:
  const Plan &planOf(const Stmt &statement) { return guards.planOf(statement, function); }

  /// What keeps the last of these statements out of a Stay: all their data would go back whenever
  /// it runs.
  std::optional<Obstacle> barrierIn(Run run) {
    const Stmt *statement = run.back();
    const Plan &plan = planOf(*statement);
    if (plan.failure)
      return plan.failure;
    if (isEnteredByJump(statement, function) || isLabel(*statement))
      return Obstacle{statement->getBeginLoc(), "a jump into this statement"};
    std::optional<LocalArrays> arrays;
    for (const PauseSite &site : plan.pauses) {
      if (site.isConditional)
        continue;
      bool holdsLaunch =
          llvm::any_of(site.covered, [&](const Stmt *part) { return program.holdsLaunch(*part); });
      if (holdsLaunch || site.form == PauseSite::Form::InCallee ||
          (site.form == PauseSite::Form::RestOfBlock && site.covered.front() == statement))
        return site.obstacle;

      if (!arrays)
        arrays = findLocalArrays(run, function, guards.analysis);
      if (llvm::all_of(arrays->confined,
                       [&](const ConfinedArray &array) { return array.isNamedIn(site.covered); }))
        return site.obstacle;
    }
    return std::nullopt;
  }

  /// Looks for Stays in a statement that is not in one.
  void search(const Stmt &statement) {
    if (!program.holdsLaunch(statement) || isa<Expr, DeclStmt>(statement))
      return;
    if (const auto *block = dyn_cast<CompoundStmt>(&statement))
      return searchBlock({block->body_begin(), block->body_end()});
    std::optional<ResidencyStatement> directive = program.index.asResidency(statement);
    if (directive && (directive->directive->kind == ResidencyDirective::Kind::UseDevice ||
                      directive->directive->isOfPipeline()))
      return;
    if (isLoop(statement)) {
      std::optional<Obstacle> barrier = barrierIn(&statement);
      if (!barrier && planOf(statement).launchCount > 0 && !isInCollapsedNest(statement) &&
          addStay(&statement))
        return;
      if (barrier || planOf(statement).launchCount > 0)
        choice.rejected.push_back(
            {&statement, barrier.value_or(Obstacle{statement.getBeginLoc(),
                                                   "a loop before which nothing can be put"})});
    }
    for (const Stmt *part : statement.children())
      if (part)
        search(*part);
  }

  /// OpenMP may need the loops under its directive to be nested perfectly.
  bool isInCollapsedNest(const Stmt &loop) {
    for (const Stmt *outer = program.index.parentOf(loop); outer;
         outer = program.index.parentOf(*outer)) {
      const auto *block = dyn_cast<CompoundStmt>(outer);
      if (!isLoop(*outer) && !(block && block->size() == 1))
        return false;
      if (!block && program.text.preambleOf(outer->getBeginLoc()) == Preamble::Unseen)
        return true;
    }
    return false;
  }

  void searchBlock(Run statements) {
    // A Stay that ends before its block could be left by a jump to one of the block's labels.
    bool hasLabels = llvm::any_of(statements, [&](const Stmt *statement) {
      return isLabel(*statement) || isEnteredByJump(statement, function);
    });
    auto canJoin = [&](Run run) {
      return !(hasLabels && isa<DeclStmt>(run.back())) && !barrierIn(run) &&
             program.text.statementTokens(*run.back());
    };
    while (!statements.empty()) {
      size_t length = 0;
      if (program.holdsLaunch(*statements.front()) && planOf(*statements.front()).launchCount > 0)
        while (length < statements.size() && canJoin(statements.take_front(length + 1)))
          ++length;
      while (length > 0 && planOf(*statements[length - 1]).launchCount == 0)
        --length;
      if ((length > 1 || (length == 1 && lendsStackArray(*statements.front()))) &&
          addStay(statements.take_front(length)))
        statements = statements.drop_front(length);
      else
        search(*statements.consume_front());
    }
  }

  /// Whether it calls for several launches with an array that only this function's Stay can keep.
  bool lendsStackArray(const Stmt &statement) {
    return isa<Expr, DeclStmt>(statement) && planOf(statement).launchCount > 1 &&
           llvm::any_of(findLocalArrays(&statement, function, guards.analysis).onStack,
                        [&](const VarDecl *array) {
                          return llvm::any_of(program.index.usesOf(*array), [&](const Expr *use) {
                            return program.index.encloses(statement, *use);
                          });
                        });
  }

  bool addStay(Run run) {
    std::optional<TokenRange> first = program.text.statementTokens(*run.front());
    std::optional<TokenRange> last = program.text.statementTokens(*run.back());
    if (!first || !last)
      return false;
    Stay stay = {{run.begin(), run.end()}, {first->first, last->last}};
    std::string name = guards.nameFor("Stay", stay.tokens.first);
    LocalArrays arrays = findLocalArrays(run, function, guards.analysis);
    stay.hints =
        Hinter(guards, function, name + "->nextLaunchIsLast()", "Last").editsFor(*run.back());

    std::vector<bool> isSpared(arrays.confined.size());
    auto ownerName = [&](size_t number) { return formatv("{0}Array{1}", name, number).str(); };
    for (const Stmt *statement : run) {
      const Plan &plan = planOf(*statement);
      stay.plans.push_back(&plan);
      for (const PauseSite &site : plan.pauses) {
        std::vector<std::string> spared;
        for (const auto &[number, array] : llvm::enumerate(arrays.confined)) {
          if (site.form != PauseSite::Form::InCallee && !array.isNamedIn(site.covered)) {
            isSpared[number] = true;
            spared.push_back(ownerName(number));
          }
        }
        stay.pauses.emplace_back(site.obstacle, !spared.empty());
        if (site.form != PauseSite::Form::InCallee)
          stay.edits.push_back(guards.editFor(site, spared));
      }
      llvm::append_range(stay.edits, plan.announcements);
    }

    std::string opening = formatv(
        "{0}<{1}> {2}({3}{4}); ", abiName("Scope"), abiName("Stay"), name, abiName("Site"),
        siteText(sourceLineOf(program.context.getSourceManager(), run.front()->getBeginLoc()), ""));
    for (const VarDecl *array : arrays.onStack)
      opening += formatv("{0}->include({{&{1}, sizeof {1}}); ", name, array->getName());
    for (const auto &[number, array] : llvm::enumerate(arrays.confined)) {
      if (isSpared[number]) {
        opening +=
            formatv("const {0} {1} = {2}; ", abiName("Owner"), ownerName(number), array.owner);
        llvm::append_range(stay.blocks, array.blocks);
      }
    }
    bool declares = llvm::any_of(run, llvm::IsaPred<DeclStmt>);
    stay.edits.insert(stay.edits.begin(), {stay.tokens, declares ? opening : "{ " + opening,
                                           declares ? " " + name + ".end();" : " }"});
    choice.stays.push_back(std::move(stay));
    searchPauses(run);
    return true;
  }

  void searchPauses(Run run) {
    for (const Stmt *statement : run) {
      for (const PauseSite &site : planOf(*statement).pauses) {
        if (site.form == PauseSite::Form::RestOfBlock)
          searchBlock(Run(site.covered).drop_front());
        else if (site.form == PauseSite::Form::Block)
          search(*site.covered.front());
      }
    }
  }

  void hintRegions(const Stmt *statement) {
    if (!statement || !program.holdsLaunch(*statement) || isa<Expr>(statement))
      return;
    std::optional<ResidencyStatement> directive = program.index.asResidency(*statement);
    if (directive && directive->directive->kind == ResidencyDirective::Kind::Data)
      llvm::append_range(choice.regionHints,
                         Hinter(guards, function, abiName("nextLaunchEndsRegion()"), "Ends")
                             .editsFor(*directive->body));
    for (const Stmt *part : statement->children())
      hintRegions(part);
  }

  const FunctionDecl &function;
  Guards &guards;
  Program &program;
  Choice choice;
};

} // namespace

Choice chooseStays(const FunctionDecl &function, Guards &guards) {
  return Chooser(function, guards).choose();
}

} // namespace memcuda::unasked

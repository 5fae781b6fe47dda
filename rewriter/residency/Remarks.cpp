#include "rewriter/residency/Remarks.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using llvm::formatv;

namespace memcuda::unasked {
namespace {

/// The array, container or pointer that an argument passes on, or null.
const Expr *arrayIn(const Expr &argument) {
  const Expr *plain = argument.IgnoreUnlessSpelledInSource()->IgnoreParenCasts();
  if (const auto *address = dyn_cast<UnaryOperator>(plain);
      address && address->getOpcode() == UO_AddrOf)
    plain = address->getSubExpr()->IgnoreParens();
  if (const auto *shift = dyn_cast<BinaryOperator>(plain); shift && shift->isAdditiveOp())
    return arrayIn(*shift->getLHS());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(plain);
      element && argument.getType()->isPointerType() && !plain->getType()->isPointerType())
    return arrayIn(*element->getBase());
  if (std::optional<Call> call = asCall(*plain);
      call && containerAccessedBy(*call) && argument.getType()->isPointerType())
    return containerAccessedBy(*call)->IgnoreParenImpCasts();
  QualType type = plain->getType();
  bool isArray = type->isPointerType() || isArrayObject(type) || isLibraryContainer(type);
  return isArray && isa<DeclRefExpr, MemberExpr>(plain) ? plain : nullptr;
}

} // namespace

Remarks::Remarks(Guards &guards, HostFacts &facts) : guards(guards), program(guards.program) {
  for (LaunchFacts &launch : facts.launches)
    sites[launch.directive] = &launch;
}

std::string Remarks::lineOf(SourceLocation location) const {
  abi::SourceLine where = sourceLineOf(program.context.getSourceManager(), location);
  return formatv("{0}:{1}", where.file, where.line);
}

void Remarks::add(const Launches &launches, const std::string &text) {
  for (LaunchFacts *launch : launches) {
    std::vector<Remark> &remarks = launch->site.residency;
    if (std::ranges::find(remarks, text, &Remark::text) == remarks.end())
      remarks.push_back({launch->site.where, text});
  }
}

Remarks::Launches Remarks::launchesUnder(const Stmt &statement) {
  Launches launches;
  llvm::SmallSetVector<const Stmt *, 4> bodies;
  bodies.insert(&statement);
  for (size_t next = 0; next < bodies.size(); ++next) {
    containsAny(bodies[next], [&](const Stmt &part) {
      if (const LaunchDirective *directive = program.directiveOf(part))
        launches.insert(sites.at(directive));
      else if (const FunctionDecl *callee = definitionCalledBy(part);
               callee && program.launches(*callee))
        bodies.insert(callee->getBody());
      return false;
    });
  }
  return launches;
}

bool Remarks::isInRegion(const Stmt &statement) const {
  for (const Stmt *outer = &statement; outer; outer = program.index.parentOf(*outer))
    if (std::optional<ResidencyStatement> directive = program.index.asResidency(*outer);
        directive && directive->directive->keeps())
      return true;
  return false;
}

std::string Remarks::subjectFor(const Stmt &statement) const {
  return isInRegion(statement) ? "what no directive keeps of its data" : "its data";
}

std::string Remarks::adviceFor(ArrayRef<const Stmt *> statements, const Launches &launches) {
  if (isInRegion(*statements.front()))
    return "";
  // The names that the statements use, or else those that the launches do.
  std::vector<std::string> names;
  auto addName = [&](const std::string &name) {
    if (!llvm::is_contained(names, name))
      names.push_back(name);
  };
  for (const Stmt *statement : statements) {
    containsAny(statement, [&](const Stmt &part) {
      const FunctionDecl *callee = definitionCalledBy(part);
      if (!program.directiveOf(part) && !(callee && program.launches(*callee)))
        return false;
      if (const auto *written = dyn_cast<CallExpr>(&part))
        for (const Expr *argument : written->arguments())
          if (const Expr *array = arrayIn(*argument))
            addName(program.text.spell(*array).value_or(program.text.print(*array)));
      return false;
    });
  }
  if (names.empty())
    for (const LaunchFacts *launch : launches)
      for (const LaunchInstance &instance : launch->site.instances)
        for (const PointerArgument &pointer : instance.pointers)
          if (pointer.bound != Bound::NotNeeded)
            addName(StringRef(pointer.spelling).split(".data()").first.str());
  if (names.empty())
    return "";
  return formatv("\n  if the host leaves them alone, or has an 'update' where it does not, put "
                 "'#pragma memcuda data keep({0})' before {1}",
                 llvm::join(names, ", "), lineOf(statements.front()->getBeginLoc()));
}

void Remarks::addStay(const Stay &stay) {
  Launches launches;
  llvm::SmallSetVector<const Plan *, 4> plans(stay.plans.begin(), stay.plans.end());
  std::vector<std::string> notes;
  auto note = [&](StringRef consequence, const Obstacle &obstacle) {
    std::string line =
        formatv("\n  {0} for {1} at {2}", consequence, obstacle.what, lineOf(obstacle.where));
    if (!llvm::is_contained(notes, line))
      notes.push_back(line);
  };
  for (const auto &[obstacle, spares] : stay.pauses)
    note(spares ? "what it may reach goes back" : "it goes back", obstacle);
  for (size_t next = 0; next < plans.size(); ++next) {
    const Plan &plan = *plans[next];
    for (const LaunchDirective *directive : plan.launches)
      launches.insert(sites.at(directive));
    for (const FunctionDecl *callee : plan.callees)
      plans.insert(&guards.planOf(*callee));
    for (const Obstacle &read : plan.unboundedReads)
      note("all results are fetched", read);
    if (!llvm::is_contained(stay.plans, &plan))
      for (const PauseSite &site : plan.pauses)
        note("it goes back", site.obstacle);
  }

  std::string from = lineOf(stay.statements.front()->getBeginLoc());
  std::string extent =
      stay.statements.size() == 1
          ? "during the loop at " + from
          : "from " + from + " through " + lineOf(stay.statements.back()->getBeginLoc());
  add(launches, subjectFor(*stay.statements.front()) + " stays on the GPU " + extent +
                    llvm::join(notes, "") +
                    (notes.empty() ? "" : adviceFor(stay.statements, launches)));
}

void Remarks::addRejection(const RejectedLoop &rejected) {
  Launches launches = launchesUnder(*rejected.loop);
  add(launches, subjectFor(*rejected.loop) +
                    formatv(" goes back in each iteration of the loop at {0}, for {1} at {2}{3}",
                            lineOf(rejected.loop->getBeginLoc()), rejected.obstacle.what,
                            lineOf(rejected.obstacle.where), adviceFor(rejected.loop, launches))
                        .str());
}

void Remarks::rejectAll(const Stmt *statement, const Obstacle &obstacle) {
  if (!statement || !program.holdsLaunch(*statement))
    return;
  if (isLoop(*statement))
    return addRejection({statement, obstacle});
  for (const Stmt *part : statement->children())
    rejectAll(part, obstacle);
}

} // namespace memcuda::unasked

#include "rewriter/pipeline/Pipelines.h"

#include "rewriter/pipeline/Confinement.h"
#include "rewriter/pipeline/LoopVariables.h"
#include "rewriter/pipeline/Uses.h"
#include "rewriter/sites/SourceLines.h"
#include "runtime/support/Text.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"
#include "llvm/ADT/StringSet.h"

using namespace clang;

namespace memcuda {
namespace pipelines {
namespace {

using Kind = ResidencyDirective::Kind;

PipelineFacts sequentialFacts(const ProgramIndex &index, const Loop &loop) {
  PipelineFacts facts = {loop.pipeline.directive, loop.body->getBeginLoc()};
  for (const Stmt *launch : loop.launches)
    facts.launches.push_back(index.annotatedCall(*launch)->getBeginLoc());
  for (const ResidencyStatement &stage : loop.stages)
    facts.stages.push_back({stage.directive});
  return facts;
}

void addOnce(std::vector<NamedObject> &objects, const NamedObject &object) {
  auto known = std::ranges::find(objects, object.text, &NamedObject::text);
  if (known == objects.end())
    objects.push_back(object);
  else
    known->isWritten = known->isWritten || object.isWritten;
}

const Section *sectionOn(const ResidencyStatement &statement, StringRef array) {
  array.consume_front("this->");
  array.consume_front("::");
  const std::vector<Section> &sections = statement.directive->sections;
  auto found = llvm::find_if(sections, [&](const Section &each) {
    return StringRef(each.text).split('[').first.trim() == array;
  });
  return found == sections.end() ? nullptr : &*found;
}

/// For one instantiation.
class Planner {
public:
  Planner(const ProgramIndex &index, const Loop &loop, CanEdit canEdit)
      : facts(sequentialFacts(index, loop)), index(index), loop(loop), canEdit(canEdit),
        variables(index, loop) {}

  void plan(ArrayRef<TracedPointer> buffers) {
    std::optional<Reason> reason = variables.findShortLived();
    if (const auto *counted = dyn_cast<ForStmt>(loop.statement);
        counted && counted->getConditionVariable())
      reason = {counted->getBeginLoc(), "the loop's condition is a declaration"};
    if (reason)
      return remark("its iterations do not overlap", *reason);
    facts.overlaps = true;
    planStages();
    for (auto [number, buffer] : llvm::enumerate(buffers))
      planBuffer(*buffer.operand, number);
    planWaits();
  }

  PipelineFacts facts;
  std::vector<HeapSource> blocks;
  std::vector<std::string> remarks;

private:
  std::string placeOf(SourceLocation location) const {
    return lineText(sourceLineOf(index.context().getSourceManager(), location));
  }

  std::string nameOf(const ResidencyStatement &stage) const {
    return "the stage at " + placeOf(stage.directive->location);
  }

  void remark(const std::string &outcome, const Reason &reason) {
    remarks.push_back(outcome + ", because " + reason.what + " (" + placeOf(reason.where) + ")");
  }

  std::vector<NamedObject> sharedAmong(const HostTouches &touches) const {
    std::vector<NamedObject> objects;
    for (const HostTouches::Variable &variable : touches.variables)
      if (!variables.isPrivate(variable.declaration))
        addOnce(objects, variable.object);
    return objects;
  }

  /// What the buffers' sections and the launches name.
  llvm::StringSet<> findLaunchObjects() const {
    llvm::StringSet<> objects;
    auto addFrom = [&](const Stmt *code) {
      for (const auto &variable : findTouches(index, *code, /*runHere=*/true).variables)
        objects.insert(variable.object.text);
    };
    addFrom(loop.pipeline.operands);
    llvm::for_each(loop.launches, addFrom);
    return objects;
  }

  /// The buffers and launches' arrays whose containers a stage may resize or swap. Passing one on
  /// does not count if the stage promises that it only reads.
  static std::vector<std::string> findResized(const ResidencyStatement &stage,
                                              const HostTouches &touches,
                                              const llvm::StringSet<> &launchObjects) {
    std::vector<std::string> containers;
    for (const HostTouches::Variable &variable : touches.variables) {
      const std::string &text = variable.object.text;
      const Section *section = sectionOn(stage, text);
      bool onlyReads = section && section->intent == Intent::In;
      if (variable.isResized && !(variable.isPassedOn && onlyReads) &&
          !llvm::is_contained(containers, text) && launchObjects.contains(text))
        containers.push_back(text);
    }
    return containers;
  }

  void planStages() {
    const llvm::StringSet<> launchObjects = findLaunchObjects();
    std::vector<HostTouches> touches;
    touches.reserve(loop.stages.size());
    for (const ResidencyStatement &stage : loop.stages)
      touches.push_back(findTouches(index, *stage.body, /*runHere=*/true));

    for (auto [number, stage, result] : llvm::enumerate(loop.stages, facts.stages)) {
      result.resized = findResized(stage, touches[number], launchObjects);
      if (number == 0 && loop.beginsWithStage)
        continue;
      std::optional<Reason> tie = variables.findTie(stage);
      if (!tie && !result.resized.empty())
        tie = {stage.body->getBeginLoc(), "it may resize '" + result.resized.front() + "'"};
      if (tie) {
        remark(nameOf(stage) + " holds up the loop's own thread", *tie);
        continue;
      }
      result.isDeferred = true;
      variables.defer(stage);
    }
    for (auto [stage, touched, result] : llvm::zip_equal(loop.stages, touches, facts.stages)) {
      result.shared = sharedAmong(touched);
      if (result.isDeferred)
        variables.capture(stage, result);
    }
    shareArrays(touches);
    remarkOnSharing();
  }

  /// Sections should order such stages, but one is easily forgotten.
  void shareArrays(ArrayRef<HostTouches> touches) {
    std::vector<std::vector<NamedObject>> arrays(loop.stages.size());
    for (auto [touched, list] : llvm::zip_equal(touches, arrays))
      for (const NamedObject &array : touched.arrays)
        if (!sectionOn(loop.pipeline, array.text))
          addOnce(list, array);
    for (size_t later = 0; later < arrays.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        for (const NamedObject &one : arrays[earlier]) {
          auto other = std::ranges::find(arrays[later], one.text, &NamedObject::text);
          if (other == arrays[later].end() || (!one.isWritten && !other->isWritten) ||
              (sectionOn(loop.stages[earlier], one.text) &&
               sectionOn(loop.stages[later], one.text)))
            continue;
          addOnce(facts.stages[earlier].shared, one);
          addOnce(facts.stages[later].shared, *other);
        }
      }
    }
  }

  void remarkOnSharing() {
    for (auto [later, stage] : llvm::enumerate(facts.stages))
      for (size_t earlier = 0; earlier < later && stage.isDeferred; ++earlier)
        for (const NamedObject &one : facts.stages[earlier].shared)
          for (const NamedObject &other : stage.shared)
            if (one.text == other.text && (one.isWritten || other.isWritten))
              remarks.push_back(nameOf(loop.stages[earlier]) + " and " +
                                nameOf(loop.stages[later]) + " take turns, because they share '" +
                                one.text + "'");
  }

  void planBuffer(const Expr &base, unsigned buffer) {
    const std::string &name = facts.directive->sections[buffer].text;
    std::optional<Confinement> confinement = confine(index, loop, base, buffer);
    if (!confinement || (confinement->block && !canEdit(confinement->block->range))) {
      if (!loop.stages.empty())
        remarks.push_back("a stage that uses '" + name + "' copies it, because that is no local " +
                          "array, vector or heap block whose address stays in sight; stages that "
                          "copy it take turns");
      return;
    }
    facts.owners.push_back(confinement->owner);
    if (confinement->block)
      blocks.push_back(*confinement->block);
    auto isEditable = [&](const BufferUse &use) { return canEdit(use.range); };
    for (auto [stage, result, uses] :
         llvm::zip_equal(loop.stages, facts.stages, confinement->uses)) {
      // Directives and launches in it speak of the program's own addresses.
      if (uses && (uses->empty() || (llvm::all_of(*uses, isEditable) && !hasDirective(stage))))
        llvm::append_range(result.uses, *uses);
      else
        remarks.push_back(nameOf(stage) + " copies '" + name +
                          "', because it uses that other than by an address or an element");
    }
  }

  bool hasDirective(const ResidencyStatement &stage) const {
    bool found = false;
    forEachPart(stage.body, [&](const Stmt &part) {
      found = found || isa<CUDAKernelCallExpr>(part) || index.asResidency(part);
    });
    return found;
  }

  /// `code` is what the statement or expression itself says, and `clauses` what its directive does.
  void addWait(SourceRange range, bool isExpression, const Stmt *code, const Stmt *clauses) {
    HostTouches touches = code ? findTouches(index, *code, /*runHere=*/false) : HostTouches();
    HostTouches spelled = clauses ? findTouches(index, *clauses, /*runHere=*/true) : HostTouches();
    std::optional<Reason> opaque = touches.opaque ? touches.opaque : spelled.opaque;
    if (!opaque && !spelled.elements.empty())
      opaque = {spelled.elements.front().range.getBegin(), "a clause that reads an array"};
    for (const TouchedElement &element : touches.elements)
      if (!opaque && !canEdit(element.range))
        opaque = {element.range.getBegin(), "this access"};
    if (opaque) {
      remark("each iteration waits for all earlier work",
             {opaque->where, "of " + opaque->what + ", which may touch the actors' data"});
      return facts.waits.push_back({range, isExpression, /*settles=*/true});
    }
    for (HostTouches::Variable &variable : spelled.variables)
      variable.object.isWritten = false;
    llvm::append_range(touches.variables, spelled.variables);
    llvm::append_range(facts.elements, touches.elements);
    if (std::vector<NamedObject> objects = sharedAmong(touches); !objects.empty())
      facts.waits.push_back({range, isExpression, /*settles=*/false, std::move(objects)});
  }

  void planWaits() {
    if (const auto *counted = dyn_cast<ForStmt>(loop.statement))
      for (const Expr *part : {counted->getCond(), counted->getInc()})
        if (part)
          addWait(part->getSourceRange(), /*isExpression=*/true, part, nullptr);
    if (const auto *range = dyn_cast<CXXForRangeStmt>(loop.statement))
      watchRange(*range);
    for (const DeclStmt *declaration : loop.declarations)
      addWait(declaration->getBeginLoc(), /*isExpression=*/false, declaration, nullptr);
    for (const Stmt *launch : loop.launches) {
      CommaOperands parts = *splitAtComma(*launch);
      addWait(parts.left->getBeginLoc(), /*isExpression=*/false, parts.left, parts.right);
    }
    for (const ResidencyStatement &stage : loop.stages)
      addWait(stage.whole->getBeginLoc(), /*isExpression=*/false, nullptr, stage.operands);
  }

  /// No text stands for the reading of the next element, so the iteration before it waits.
  void watchRange(const CXXForRangeStmt &range) {
    const Expr &elements = *range.getRangeInit()->IgnoreParenImpCasts();
    QualType type = elements.getType();
    if (range.getLoopVariable()->getType()->isReferenceType() || !elements.isLValue() ||
        elements.HasSideEffects(index.context()) ||
        (!type->isConstantArrayType() && containerElement(type).isNull()))
      return;
    llvm::raw_string_ostream text(facts.copiedRange);
    elements.printPretty(text, nullptr, index.context().getPrintingPolicy());
  }

  const ProgramIndex &index;
  const Loop &loop;
  CanEdit canEdit;
  LoopVariables variables;
};

void addRemarks(const PipelineFacts &pipeline, const abi::SourceLine &where,
                ArrayRef<std::string> lines, HostFacts &facts) {
  std::string text = "pipeline";
  if (lines.empty())
    text += "\n  its iterations overlap, and its stages work on the buffers' copies in place";
  for (const std::string &line : lines)
    text += "\n  " + line;
  for (LaunchFacts &launch : facts.launches)
    if (!pipeline.launches.empty() && launch.directive->statement == pipeline.launches.back())
      launch.site.residency.push_back({where, text});
}

void analyze(const ProgramIndex &index, const ResidencyFacts &pipeline,
             ArrayRef<TracedDirective> instances, CanEdit canEdit, HostFacts &facts) {
  std::optional<PipelineFacts> result;
  std::vector<std::string> remarks;
  bool isPlanned = false;
  for (const Stmt *whole : index.statementsOf(*pipeline.directive)) {
    std::optional<Loop> loop = readLoop(index, *index.asResidency(*whole));
    if (!loop)
      return;
    if (!result)
      result = sequentialFacts(index, *loop);
    const auto *instance = llvm::find_if(
        instances, [&](const TracedDirective &each) { return each.statement.whole == whole; });
    if (instance == instances.end() || index.context().getDiagnostics().hasErrorOccurred())
      continue;
    Planner planner(index, *loop, canEdit);
    planner.plan(instance->sections);
    if (std::exchange(isPlanned, true) && planner.facts != *result) {
      result = sequentialFacts(index, *loop);
      remarks = {"its iterations do not overlap, because its instantiations need different code"};
      break;
    }
    result = std::move(planner.facts);
    remarks = std::move(planner.remarks);
    llvm::append_range(facts.heapSources, planner.blocks);
  }
  if (!result)
    return;
  addRemarks(*result, pipeline.where, remarks, facts);
  facts.pipelines.push_back(std::move(*result));
}

} // namespace
} // namespace pipelines

void analyzePipelines(const ProgramIndex &index, ArrayRef<TracedDirective> instances,
                      CanEdit canEdit, HostFacts &facts) {
  using namespace pipelines;
  for (const ResidencyFacts &directive : facts.residency) {
    ArrayRef<const Stmt *> statements = index.statementsOf(*directive.directive);
    if (statements.empty() || directive.tail.isInvalid())
      continue;
    if (directive.directive->kind == Kind::Stage)
      checkPlaceOfStage(index, *index.asResidency(*statements.front()));
    else if (directive.directive->kind == Kind::Pipeline)
      analyze(index, directive, instances, canEdit, facts);
  }
}

} // namespace memcuda

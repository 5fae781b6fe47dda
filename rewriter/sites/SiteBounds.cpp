#include "rewriter/sites/SiteBounds.h"

#include "pragmas/LaunchCheck.h"
#include "rewriter/sites/DeviceUses.h"
#include "rewriter/sites/SourceLines.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

/// One instantiation of a launch, with the origins of its pointers.
struct TracedLaunch {
  const CUDAKernelCallExpr *call = nullptr;
  std::vector<KernelPointer> pointers;
  /// One for each of `pointers`, and one for each section.
  std::vector<TracedPointer> arguments;
  std::vector<TracedPointer> sections;
};

TracedLaunch trace(const ProgramIndex &index, const CheckedLaunch &checked) {
  TracedLaunch launch{checked.call, findKernelPointers(index.context(), *checked.call)};
  // An argument such as `rows[i].data()` is valid only after the configuration's side effects.
  bool configurationWrites = llvm::any_of(checked.call->getConfig()->arguments(), [&](auto *each) {
    return each->HasSideEffects(index.context(), /*IncludePossibleEffects=*/false);
  });
  for (const KernelPointer &pointer : launch.pointers) {
    Origins origins = traceValue(index, *pointer.argument, pointer.path);
    if (configurationWrites && !std::exchange(origins.computedOwners, {}).empty())
      origins.unknown = true;
    launch.arguments.push_back({pointer.argument, std::move(origins)});
  }
  for (const Expr *base : checked.bases)
    launch.sections.push_back({base, traceElements(index, *base)});
  return launch;
}

/// Canonical, and without qualifiers or array bounds.
using Types = llvm::SmallPtrSet<const Type *, 4>;

const Type *bareType(QualType type) {
  const Type *element = type->getBaseElementTypeUnsafe();
  return element->getCanonicalTypeUnqualified().getTypePtr();
}

/// For a pointer, an array or a container.
const Type *elementOf(QualType type) {
  if (type->isPointerType())
    return bareType(type->getPointeeType());
  return bareType(containerElement(type).isNull() ? type : containerElement(type));
}

/// Adds all that the pointers in an object lead to, in any number of steps.
void collectPointees(QualType object, Types &pointees) {
  if (object.isNull())
    return;
  const Type *type = bareType(object);
  if (type->isPointerType() && pointees.insert(elementOf({type, 0})).second)
    collectPointees(type->getPointeeType(), pointees);
  if (const CXXRecordDecl *record = type->getAsCXXRecordDecl(); record && record->hasDefinition()) {
    for (const CXXBaseSpecifier &base : record->bases())
      collectPointees(base.getType(), pointees);
    for (const FieldDecl *field : record->fields())
      collectPointees(field->getType(), pointees);
  }
}

class SiteBounds {
public:
  SiteBounds(const ProgramIndex &index, ArrayRef<CheckedLaunch> checked,
             ArrayRef<TracedDirective> residency, CanEdit canEdit, LaunchFacts &launch,
             HostFacts &facts)
      : index(index), residency(residency), launch(launch), sections(launch.directive->sections),
        finder(index, canEdit, facts) {
    for (const CheckedLaunch &instance : checked)
      instances.push_back(trace(index, instance));
  }

  void run() {
    for (size_t section = 0; section < sections.size(); ++section)
      launch.sections.push_back(describeSection(section));
    chooseAllocations();
    for (const TracedLaunch &instance : instances)
      launch.site.instances.push_back(describeInstance(instance));
  }

private:
  SectionFacts describeSection(size_t number) {
    std::vector<const TracedPointer *> bases;
    bases.reserve(instances.size());
    for (const TracedLaunch &instance : instances)
      bases.push_back(&instance.sections[number]);
    return finder.describeSection(sections[number], bases, /*needsAllocation=*/true);
  }

  void chooseAllocations() {
    std::map<unsigned, Instantiations> byParameter;
    for (const auto &[number, instance] : llvm::enumerate(instances)) {
      for (const auto &[pointer, traced] : llvm::zip_equal(instance.pointers, instance.arguments)) {
        auto entry = byParameter.try_emplace(pointer.parameter, instances.size()).first;
        entry->second[number].push_back(&traced);
      }
    }
    for (const auto &[parameter, instantiations] : byParameter)
      if (Candidates candidates = finder.choose(instantiations); !candidates.empty())
        launch.parameters[parameter] = std::move(candidates);
  }

  /// The first section that satisfies `predicate`, or null.
  const Section *findSection(const TracedLaunch &instance,
                             llvm::function_ref<bool(const TracedPointer &)> predicate) const {
    auto found = llvm::find_if(instance.sections, predicate);
    return found == instance.sections.end() ? nullptr
                                            : &sections[found - instance.sections.begin()];
  }

  bool names(const TracedLaunch &instance, const TracedPointer &section, size_t pointer) const {
    return section.origins.meets(instance.arguments[pointer].origins) ||
           printExpression(index.context(), *section.operand) ==
               instance.pointers[pointer].spelling;
  }

  /// A section that plainly names no argument may belong to any, or to a pointer in memory.
  bool isStray(const TracedLaunch &instance, const TracedPointer &section) const {
    return llvm::none_of(llvm::seq(instance.pointers.size()),
                         [&](size_t pointer) { return names(instance, section, pointer); });
  }

  std::pair<Bound, std::string> boundOf(const TracedLaunch &instance, size_t number) const {
    const TracedPointer &argument = instance.arguments[number];
    if (needsNoBound(argument.origins) || isDeviceAddress(index, *argument.operand, residency))
      return {Bound::NotNeeded, ""};
    if (const Section *own = findSection(instance, [&](const TracedPointer &section) {
          return names(instance, section, number);
        }))
      return {Bound::Clause, own->text};
    if (std::string allocation = finder.describe(argument); !allocation.empty())
      return {Bound::Allocation, allocation};
    if (const Section *kept = findKeptSection(index, residency, *instance.call, argument.origins))
      return {Bound::Kept, kept->text};
    const Section *stray = findSection(
        instance, [&](const TracedPointer &section) { return isStray(instance, section); });
    return stray ? std::pair(Bound::Clause, stray->text) : std::pair(Bound::None, std::string());
  }

  /// The sections that may hold the targets of the pointers in a table. As in a linked list, the
  /// table's own may be among them.
  std::string targetsOf(const TracedLaunch &instance, size_t table) const {
    const KernelPointer &pointer = instance.pointers[table];
    QualType type =
        pointer.path.empty() ? pointer.argument->getType() : pointer.path.back()->getType();
    Types reachable;
    collectPointees(type->getBaseElementTypeUnsafe()->getPointeeType(), reachable);
    SmallVector<StringRef> texts;
    for (const auto &[section, base] : llvm::zip_equal(sections, instance.sections))
      if (isStray(instance, base) || reachable.contains(elementOf(base.operand->getType())))
        texts.push_back(section.text);
    return llvm::join(texts, ", ");
  }

  LaunchInstance describeInstance(const TracedLaunch &traced) const {
    LaunchInstance instance{"", launch.directive->kernelText};
    if (const FunctionDecl *kernel = traced.call->getDirectCallee()) {
      instance.kernelSymbol = kernelSymbol(*kernel);
      instance.isDefinedHere = kernel->isDefined();
      instance.kernelName.clear();
      llvm::raw_string_ostream name(instance.kernelName);
      kernel->getNameForDiagnostic(name, index.context().getPrintingPolicy(), /*Qualified=*/true);
    }
    for (const auto &[number, pointer] : llvm::enumerate(traced.pointers)) {
      auto [bound, text] = boundOf(traced, number);
      SourceLocation written = pointer.argument->getBeginLoc();
      instance.pointers.push_back(
          {pointer.parameter, pointer.offset, pointer.spelling, bound, text,
           written.isValid() ? sourceLineOf(index.context().getSourceManager(), written)
                             : launch.site.where,
           targetsOf(traced, number),
           findShortLivedOwner(index, residency, *traced.call, traced.arguments[number].origins)});
    }
    return instance;
  }

  const ProgramIndex &index;
  ArrayRef<TracedDirective> residency;
  LaunchFacts &launch;
  ArrayRef<Section> sections;
  AllocationFinder finder;
  std::vector<TracedLaunch> instances;
};

} // namespace

void boundPointers(const ProgramIndex &index, ArrayRef<CheckedLaunch> instances,
                   ArrayRef<TracedDirective> residency, CanEdit canEdit, LaunchFacts &launch,
                   HostFacts &facts) {
  SiteBounds(index, instances, residency, canEdit, launch, facts).run();
}

} // namespace memcuda

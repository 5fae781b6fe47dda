#include "rewriter/sites/SiteBounds.h"

#include "rewriter/sites/Allocations.h"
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

class SiteBounds {
public:
  SiteBounds(const ProgramIndex &index, ArrayRef<CheckedLaunch> checked, CanEdit canEdit,
             LaunchFacts &launch, HostFacts &facts)
      : index(index), launch(launch), sections(launch.directive->sections),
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
    SectionFacts facts;
    Instantiations lonePointers;
    std::vector<const TracedPointer *> all;
    for (const TracedLaunch &instance : instances) {
      const TracedPointer &base = instance.sections[number];
      facts.variableLength |= base.operand->getType()->isVariableArrayType();
      lonePointers.emplace_back();
      if (sections[number].standsAlone() && base.operand->getType()->isPointerType()) {
        lonePointers.back().push_back(&base);
        all.push_back(&base);
      }
    }
    if (all.empty())
      return facts;

    facts.rest = finder.choose(lonePointers);
    auto unbounded = llvm::find_if(all, [&](const TracedPointer *base) {
      return !needsNoBound(base->origins) && finder.describe(*base).empty();
    });
    if (unbounded != all.end()) {
      const Section &section = sections[number];
      reportErrorIn(*index.functionOf(*(*unbounded)->operand), section.base.begin(),
                    "the allocation that '" + section.text +
                        "' points into cannot be seen here; "
                        "write '" +
                        section.withBounds() + "'");
    }
    return facts;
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

  std::pair<Bound, std::string> boundOf(const TracedLaunch &instance, size_t number) const {
    auto names = [&](const TracedPointer &section, size_t pointer) {
      return section.origins.meets(instance.arguments[pointer].origins) ||
             printExpression(index.context(), *section.operand) ==
                 instance.pointers[pointer].spelling;
    };
    const TracedPointer &argument = instance.arguments[number];
    if (needsNoBound(argument.origins))
      return {Bound::NotNeeded, ""};
    if (const Section *own = findSection(
            instance, [&](const TracedPointer &section) { return names(section, number); }))
      return {Bound::Clause, own->text};
    if (std::string allocation = finder.describe(argument); !allocation.empty())
      return {Bound::Allocation, allocation};
    // A section that plainly names no argument may belong to any.
    const Section *stray = findSection(instance, [&](const TracedPointer &section) {
      return llvm::none_of(llvm::seq(instance.pointers.size()),
                           [&](size_t other) { return names(section, other); });
    });
    return stray ? std::pair(Bound::Clause, stray->text) : std::pair(Bound::None, std::string());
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
      instance.pointers.push_back({pointer.parameter, pointer.offset, pointer.spelling, bound, text,
                                   written.isValid()
                                       ? sourceLineOf(index.context().getSourceManager(), written)
                                       : launch.site.where});
    }
    return instance;
  }

  const ProgramIndex &index;
  LaunchFacts &launch;
  ArrayRef<Section> sections;
  AllocationFinder finder;
  std::vector<TracedLaunch> instances;
};

} // namespace

void boundPointers(const ProgramIndex &index, ArrayRef<CheckedLaunch> instances, CanEdit canEdit,
                   LaunchFacts &launch, HostFacts &facts) {
  SiteBounds(index, instances, canEdit, launch, facts).run();
}

} // namespace memcuda

#include "rewriter/sites/Allocations.h"

#include "rewriter/sites/Naming.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"
#include "clang/Lex/Lexer.h"

using namespace clang;

namespace memcuda {
namespace {

constexpr unsigned maximumLoanDepth = 8;

void keepFirst(std::string &description, std::string further) {
  if (description.empty())
    description = std::move(further);
}

/// Whether `function` or one around it is as `predicate` says.
bool isWithin(const DeclContext *function,
              llvm::function_ref<bool(const FunctionDecl &)> predicate) {
  for (; function; function = function->getParent())
    if (const auto *enclosing = dyn_cast<FunctionDecl>(function);
        enclosing && predicate(*enclosing))
      return true;
  return false;
}

bool isHostOnly(const FunctionDecl &function) {
  const auto *device = function.getAttr<CUDADeviceAttr>();
  return !function.hasAttr<CUDAGlobalAttr>() && (!device || device->isImplicit()) &&
         (!function.isConstexpr() || isLambdaCallOperator(&function));
}

/// `{a, b}` is not an expression, so nothing can be put around it.
bool isBraced(const Expr &argument) {
  const Expr *written = argument.IgnoreImplicit();
  const auto *construction = dyn_cast<CXXConstructExpr>(written);
  return isa<InitListExpr, CXXStdInitializerListExpr>(written) ||
         (construction && !isa<CXXTemporaryObjectExpr>(construction) &&
          construction->isListInitialization());
}

} // namespace

bool needsNoBound(const Origins &origins) {
  return !origins.unknown && !origins.hasOwners() && origins.heap.empty();
}

Candidates AllocationFinder::choose(const Instantiations &instantiations) {
  std::vector<const TracedPointer *> pointers;
  bool allNoted = true;
  for (const auto &instantiation : instantiations) {
    for (const TracedPointer *pointer : instantiation) {
      bool onHost = !needsNoBound(pointer->origins);
      allNoted &= onHost ? isAlwaysNoted(*pointer) : !pointer->origins.open;
      if (onHost)
        pointers.push_back(pointer);
    }
  }

  Candidates candidates;
  candidates.heap = allNoted && !pointers.empty();
  if (candidates.heap) {
    for (const TracedPointer *pointer : pointers)
      descriptions[pointer] = noteBlocks(pointer->origins);
    return candidates;
  }

  candidates.owners = chooseOwners(instantiations);
  for (const TracedPointer *pointer : pointers) {
    std::string loan = borrow(*pointer, 0);
    candidates.loaned |= !loan.empty();
    keepFirst(descriptions[pointer], loan);
  }
  return candidates;
}

SectionFacts AllocationFinder::describeSection(const Section &section,
                                               ArrayRef<const TracedPointer *> bases,
                                               bool needsAllocation) {
  SectionFacts result;
  Instantiations lonePointers;
  std::vector<const TracedPointer *> all;
  for (const TracedPointer *base : bases) {
    result.variableLength |= base->operand->getType()->isVariableArrayType();
    lonePointers.emplace_back();
    if (section.standsAlone() && base->operand->getType()->isPointerType()) {
      lonePointers.back().push_back(base);
      all.push_back(base);
    }
  }
  if (all.empty())
    return result;

  result.rest = choose(lonePointers);
  auto unbounded = llvm::find_if(all, [&](const TracedPointer *base) {
    return !needsNoBound(base->origins) && describe(*base).empty();
  });
  if (needsAllocation && unbounded != all.end())
    reportErrorIn(*index.functionOf(*(*unbounded)->operand), section.base.begin(),
                  "the allocation that '" + section.text +
                      "' points into cannot be seen here; write '" + section.withBounds() + "'");
  return result;
}

bool AllocationFinder::canEditHostCode(const Expr &expression, SourceRange range) const {
  return !isWithin(index.functionOf(expression), std::not_fn(isHostOnly)) && canEdit(range);
}

bool AllocationFinder::canNote(const HeapOrigin &block, const Expr &operand) const {
  if (block.source.kind == HeapSource::Kind::AlreadyNoted)
    return true;
  // The linker may take a header's inline function from a file that did not edit it, unless every
  // file that has the function has the launch too.
  const SourceManager &sources = index.context().getSourceManager();
  auto fileOf = [&](const Expr &each) {
    return sources.getFileID(sources.getExpansionLoc(each.getBeginLoc()));
  };
  const FunctionDecl *function = index.functionOf(*block.expression);
  bool isOurs = fileOf(*block.expression) == sources.getMainFileID() ||
                fileOf(*block.expression) == fileOf(operand) ||
                (function && !function->isExternallyVisible());
  return isOurs && canEditHostCode(*block.expression, block.source.range) &&
         (block.source.kind != HeapSource::Kind::Array || canEdit(block.source.count));
}

/// Notes are never withdrawn, so a pointer from anywhere else could match a stale one.
bool AllocationFinder::isAlwaysNoted(const TracedPointer &pointer) const {
  const Origins &origins = pointer.origins;
  return !origins.unknown && !origins.open && !origins.hasOwners() && !origins.heap.empty() &&
         llvm::all_of(origins.heap,
                      [&](const HeapOrigin &block) { return canNote(block, *pointer.operand); });
}

std::string AllocationFinder::noteBlocks(const Origins &origins) {
  for (const HeapOrigin &block : origins.heap)
    facts.heapSources.push_back(block.source);
  const ASTContext &context = index.context();
  const Expr &first = *origins.heap.front().expression;
  StringRef written = Lexer::getSourceText(CharSourceRange::getTokenRange(first.getSourceRange()),
                                           context.getSourceManager(), context.getLangOpts());
  return written.empty() || written.contains('\n') ? printExpression(context, first)
                                                   : written.str();
}

std::vector<NamedOwner> AllocationFinder::chooseOwners(const Instantiations &instantiations) {
  llvm::DenseMap<const TracedPointer *, std::vector<OwnerName>> names;
  for (const auto &instantiation : instantiations)
    for (const TracedPointer *pointer : instantiation)
      names[pointer] = nameOwners(index, pointer->origins, *pointer->operand);
  auto isValidEverywhere = [&](const OwnerName &name) {
    return name.isVariable || llvm::all_of(instantiations, [&](const auto &instantiation) {
             return llvm::any_of(instantiation, [&](const TracedPointer *pointer) {
               return llvm::is_contained(names.at(pointer), name);
             });
           });
  };

  std::vector<NamedOwner> owners;
  for (const auto &instantiation : instantiations) {
    for (const TracedPointer *pointer : instantiation) {
      for (const OwnerName &name : llvm::make_filter_range(names.at(pointer), isValidEverywhere)) {
        keepFirst(descriptions[pointer], name.owner.text);
        if (!llvm::is_contained(owners, name.owner))
          owners.push_back(name.owner);
      }
    }
  }
  return owners;
}

/// Has the callers of the function around `pointer` lend it their allocations. Returns the text
/// of one of them, or nothing.
std::string AllocationFinder::borrow(const TracedPointer &pointer, unsigned depth) {
  std::string description;
  for (const ParameterOrigin &origin : pointer.origins.parameters) {
    const auto *function = dyn_cast<FunctionDecl>(origin.parameter->getDeclContext());
    auto isThatFunction = [&](const FunctionDecl &enclosing) { return &enclosing == function; };
    if (depth == maximumLoanDepth || !isWithin(index.functionOf(*pointer.operand), isThatFunction))
      continue;
    for (const Call &call : index.callsOf(*function))
      if (const Expr *argument = call.argumentFor(*origin.parameter))
        keepFirst(description, lend(*argument, origin, depth));
  }
  return description;
}

std::string AllocationFinder::lend(const Expr &argument, const ParameterOrigin &parameter,
                                   unsigned depth) {
  auto [entry, isNew] = lent.try_emplace({&argument, parameter.path, parameter.isAddress});
  std::string &description = entry->second;
  if (!isNew)
    return description;

  TracedPointer pointer{&argument, parameter.isAddress
                                       ? traceAddress(index, argument)
                                       : traceValue(index, argument, parameter.path)};
  if (!isa<CXXDefaultArgExpr>(argument) && !isBraced(argument) &&
      canEditHostCode(argument, argument.getSourceRange())) {
    // The other instantiations of a template are not known here.
    bool sharesText =
        isWithin(index.functionOf(argument), std::mem_fn(&FunctionDecl::isTemplateInstantiation));
    Candidates candidates;
    candidates.heap = !sharesText && parameter.parameter->getType()->isPointerType() &&
                      argument.IgnoreImplicit()->getType()->isPointerType() &&
                      isAlwaysNoted(pointer);
    if (candidates.heap)
      description = noteBlocks(pointer.origins);
    for (const OwnerName &name : nameOwners(index, pointer.origins, argument)) {
      if (name.isVariable || !sharesText) {
        candidates.owners.push_back(name.owner);
        keepFirst(description, name.owner.text);
      }
    }
    if (!candidates.empty())
      facts.loans.push_back({argument.getSourceRange(), candidates});
  }
  keepFirst(description, borrow(pointer, depth + 1));
  return description;
}

} // namespace memcuda

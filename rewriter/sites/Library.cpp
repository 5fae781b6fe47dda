#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

bool hasName(const NamedDecl &declaration, std::initializer_list<StringRef> names) {
  return declaration.getIdentifier() && llvm::is_contained(names, declaration.getName());
}

HeapSource functionSource(const Call &call, HeapSource::Kind kind) {
  return {kind, cast<CallExpr>(call.expression)->getCallee()->getSourceRange()};
}

std::optional<HeapSource> arraySource(const Expr &allocation, const Expr &count) {
  if (!count.IgnoreParenImpCasts()->getType()->isIntegralOrUnscopedEnumerationType())
    return std::nullopt;
  return HeapSource{HeapSource::Kind::Array, allocation.getSourceRange(), count.getSourceRange()};
}

std::optional<HeapSource> newSource(const CXXNewExpr &allocation) {
  if (allocation.getNumPlacementArgs() > 0 &&
      !(allocation.getOperatorNew() &&
        allocation.getOperatorNew()->isReplaceableGlobalAllocationFunction()))
    return std::nullopt;
  if (!allocation.isArray())
    return HeapSource{HeapSource::Kind::Object, allocation.getSourceRange()};
  // A count that is no longer a constant needs a default constructor for further elements.
  const auto *list = dyn_cast_or_null<InitListExpr>(allocation.getInitializer());
  if (list && list->getNumInits() > 0 && !allocation.getAllocatedType()->isScalarType())
    return std::nullopt;
  // In `new Row` and `new int[]{1, 2}` Clang supplies a count that has no text of its own.
  const Expr *count = allocation.getArraySize().value_or(nullptr);
  if (!count || allocation.isParenTypeId() ||
      count->getEndLoc() == allocation.getAllocatedTypeSourceInfo()->getTypeLoc().getEndLoc() ||
      (list && count->getEndLoc() == list->getEndLoc()))
    return std::nullopt;
  return arraySource(allocation, *count);
}

} // namespace

bool isFromLibrary(const Decl &declaration) {
  const SourceManager &sources = declaration.getASTContext().getSourceManager();
  return llvm::any_of(declaration.redecls(), [&](const Decl *each) {
    return each->isImplicit() || sources.isInSystemHeader(each->getLocation());
  });
}

Holder holderOf(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record)
    return Holder::None;
  if (isFromLibrary(*record)) {
    if (hasName(*record, {"unique_ptr", "shared_ptr", "__shared_ptr", "__shared_ptr_access", "span",
                          "basic_string_view", "__normal_iterator"}))
      return Holder::Pointer;
    if (hasName(*record, {"array"}))
      return Holder::Inline;
    if (hasName(*record, {"device_vector", "device_ptr"}))
      return Holder::Device;
  }
  // As <memcuda/launch.h> tells them.
  if (!containerElement(type).isNull() && findMethod(type, "capacity"))
    return Holder::Container;
  return Holder::None;
}

Holder holderCalled(const Call &call) {
  if (!call.object)
    return Holder::None;
  QualType type = call.object->IgnoreParenImpCasts()->getType();
  return holderOf(type->isPointerType() ? type->getPointeeType() : type);
}

bool callsLibrary(const Call &call, std::initializer_list<StringRef> names) {
  return hasName(*call.callee, names) &&
         (call.object ? holderCalled(call) != Holder::None : isFromLibrary(*call.callee));
}

bool forwardsArgument(const Call &call) {
  return !call.object && call.arguments.size() == 1 &&
         callsLibrary(call, {"move", "forward", "as_const", "launder", "assume_aligned",
                             "to_address", "raw_pointer_cast"});
}

bool returnsElement(const Call &call) {
  OverloadedOperatorKind kind = call.callee->getOverloadedOperator();
  return holderCalled(call) != Holder::None && call.expression->isGLValue() &&
         (kind == OO_Subscript || kind == OO_Star || callsLibrary(call, {"at", "front", "back"}));
}

bool allocatesOnDevice(const Call &call) {
  return callsLibrary(call, {"cudaMalloc", "cudaMallocManaged", "cudaMallocPitch",
                             "cudaMallocAsync", "cudaMallocFromPoolAsync", "cudaGetSymbolAddress"});
}

std::optional<HeapSource> returnedBlock(const Expr &expression) {
  if (const auto *allocation = dyn_cast<CXXNewExpr>(&expression))
    return newSource(*allocation);
  std::optional<Call> call = asCall(expression);
  if (!call)
    return std::nullopt;
  if (call->callee->isExternC()) {
    if (callsLibrary(*call, {"malloc", "realloc", "aligned_alloc", "memalign", "valloc"}))
      return functionSource(*call, HeapSource::Kind::Function);
    if (callsLibrary(*call, {"calloc"}))
      return functionSource(*call, HeapSource::Kind::ProductFunction);
  }
  if (callsLibrary(*call, {"make_unique", "make_unique_for_overwrite", "make_shared"}) &&
      call->callee->isInStdNamespace() && call->arguments.size() == 1) {
    const TemplateArgument &made = call->callee->getTemplateSpecializationArgs()->get(0);
    if (made.getAsType()->isIncompleteArrayType())
      return arraySource(expression, *call->arguments.front());
  }
  return std::nullopt;
}

std::optional<HeapSource> storedBlock(const Call &call) {
  if (callsLibrary(call, {"posix_memalign"}))
    return functionSource(call, HeapSource::Kind::Function);
  if (callsLibrary(call, {"cudaMallocHost", "cudaHostAlloc"}))
    return HeapSource{HeapSource::Kind::AlreadyNoted};
  return std::nullopt;
}

} // namespace memcuda

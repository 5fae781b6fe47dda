#include "rewriter/sites/Origins.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Frames.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/Visibility.h"
#include "rewriter/sites/Writes.h"

using namespace clang;

namespace memcuda {
namespace {

using Path = ArrayRef<const FieldDecl *>;

/// A trace that takes more ends as unknown.
constexpr unsigned maximumSteps = 20000;

FieldPath prepend(const ValueDecl *field, Path path) {
  FieldPath longer = {cast<FieldDecl>(field)};
  llvm::append_range(longer, path);
  return longer;
}

class Tracer {
public:
  explicit Tracer(const ProgramIndex &index) : index(index), frames(index) {}

  Origins origins;

  /// The pointer at `path` in the value of `expression`.
  void value(const Expr *expression, Path path, const Frame *frame) {
    expression = unwrap(expression);
    Holder holder = holderOf(expression->getType());
    if (!step() || holder == Holder::Device || expression->getType()->isNullPtrType() ||
        isa<ImplicitValueInitExpr, CXXScalarValueInitExpr>(expression))
      return;
    if (holder == Holder::Pointer)
      path = {};

    if (const VarDecl *named = variableNamedBy(*expression))
      return variable(*named, path, frame);
    if (const Expr *pointer = dereferencedBy(*expression))
      return pointee(pointer, path, frame);
    if (std::optional<HeapSource> block = returnedBlock(*expression))
      return addHeap(*expression, *block);
    if (std::optional<Call> call = asCall(*expression))
      return result(*call, path, frame);
    if (const auto *member = dyn_cast<MemberExpr>(expression);
        member && isa<FieldDecl>(member->getMemberDecl()))
      return object(member->getBase(), prepend(member->getMemberDecl(), path), frame);
    if (const auto *list = dyn_cast<InitListExpr>(expression))
      return aggregate(*list, path, frame);
    if (const auto *lambda = dyn_cast<LambdaExpr>(expression);
        lambda && !path.empty() && path.front()->getParent() == lambda->getLambdaClass())
      return value(lambda->capture_init_begin()[path.front()->getFieldIndex()], path.drop_front(),
                   frame);
    if (const auto *self = dyn_cast<CXXThisExpr>(expression)) {
      const Frame *bound = frames.binding(*self, frame);
      return bound ? addressOfObject(bound->call.object, bound->caller) : addOwner(nullptr, {});
    }
    operation(*expression, path, frame);
  }

  /// The address of an lvalue, which lies in the outermost object around it.
  void address(const Expr *expression, const Frame *frame) {
    expression = unwrap(expression);
    if (!step())
      return;
    if (const VarDecl *named = variableNamedBy(*expression))
      return addressOfVariable(*named, frame);
    if (const Expr *pointer = dereferencedBy(*expression))
      return value(pointer, {}, frame);
    if (const auto *conversion = dyn_cast<CastExpr>(expression))
      return address(conversion->getSubExpr(), frame);
    if (const auto *member = dyn_cast<MemberExpr>(expression);
        member && !member->getMemberDecl()->getType()->isReferenceType())
      return addressOfObject(member->getBase(), frame);
    if (const auto *choice = dyn_cast<ConditionalOperator>(expression)) {
      address(choice->getTrueExpr(), frame);
      return address(choice->getFalseExpr(), frame);
    }
    std::optional<Call> call = asCall(*expression);
    if (call && returnsElement(*call))
      return elements(call->object, frame);
    const Frame *callee = call ? frames.enter(*call, frame) : nullptr;
    if (!callee || index.resultsOf(*call->callee).empty())
      return giveUp();
    for (const Expr *returned : index.resultsOf(*call->callee))
      address(returned, callee);
  }

  /// The elements of a holder, given as an object or by its address.
  void elements(const Expr *holder, const Frame *frame) {
    QualType type = holder->IgnoreParenImpCasts()->getType();
    switch (holderOf(type->isPointerType() ? type->getPointeeType() : type)) {
    case Holder::Pointer:
      return object(holder, {}, frame);
    case Holder::Inline:
      return addressOfObject(holder, frame);
    case Holder::Container:
      if (!container(holder, {}, frame))
        origins.computedOwners.push_back({holder->IgnoreParenImpCasts()});
      return;
    case Holder::Device:
      return;
    case Holder::None:
      return giveUp();
    }
  }

  /// The pointer that a library makes from `source`: a pointer, an array or a holder.
  void adopted(const Expr *source, const Frame *frame) {
    if (source->getType()->isArrayType())
      address(source, frame);
    else if (holderOf(source->getType()) != Holder::None)
      elements(source, frame);
    else
      value(source, {}, frame);
  }

private:
  void giveUp() { origins.unknown = true; }

  bool step() {
    origins.unknown |= ++steps > maximumSteps;
    return steps <= maximumSteps;
  }

  void passThrough(const void *waypoint, Path path) {
    origins.waypoints.emplace(waypoint, path.empty() ? nullptr : path.back());
  }

  bool firstVisit(const ValueDecl &holder, Path path, const Frame *frame) {
    passThrough(holder.getCanonicalDecl(), path);
    return visited.emplace(holder.getCanonicalDecl(), FieldPath(path), frame).second;
  }

  void addOwner(const VarDecl *variable, Path path) {
    passThrough(variable ? variable->getCanonicalDecl() : nullptr, path);
    origins.owners.push_back({variable, FieldPath(path)});
  }

  void addHeap(const Expr &expression, HeapSource source) {
    if (const auto *allocation = dyn_cast<CXXNewExpr>(&expression))
      source.range = index.writtenRange(*allocation);
    passThrough(&expression, {});
    origins.heap.push_back({&expression, source});
  }

  void operation(const Expr &expression, Path path, const Frame *frame) {
    if (const auto *conversion = dyn_cast<CastExpr>(&expression)) {
      if (conversion->getCastKind() == CK_ArrayToPointerDecay)
        address(conversion->getSubExpr(), frame);
      else if (conversion->getCastKind() == CK_IntegralToPointer)
        giveUp();
      else if (conversion->getCastKind() != CK_NullToPointer)
        value(conversion->getSubExpr(), path, frame);
    } else if (const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&expression)) {
      value(temporary->getSubExpr(), path, frame);
    } else if (const auto *choice = dyn_cast<ConditionalOperator>(&expression)) {
      value(choice->getTrueExpr(), path, frame);
      value(choice->getFalseExpr(), path, frame);
    } else if (const auto *unary = dyn_cast<UnaryOperator>(&expression)) {
      if (unary->getOpcode() == UO_AddrOf)
        address(unary->getSubExpr(), frame);
      else
        value(unary->getSubExpr(), path, frame);
    } else if (const auto *binary = dyn_cast<BinaryOperator>(&expression);
               binary && (binary->isAdditiveOp() || binary->isAssignmentOp())) {
      bool fromRight =
          binary->getOpcode() == BO_Assign || binary->getRHS()->getType()->isPointerType();
      value(fromRight ? binary->getRHS() : binary->getLHS(), path, frame);
    } else {
      giveUp();
    }
  }

  /// `expression` is an object or a pointer to one, as before `.` or `->`.
  void object(const Expr *expression, Path path, const Frame *frame) {
    expression->getType()->isPointerType() ? pointee(expression, path, frame)
                                           : value(expression, path, frame);
  }
  void addressOfObject(const Expr *expression, const Frame *frame) {
    expression->getType()->isPointerType() ? value(expression, {}, frame)
                                           : address(expression, frame);
  }

  /// The pointer at `path` in what `pointer` points to.
  void pointee(const Expr *pointer, Path path, const Frame *frame) {
    pointer = pointer->IgnoreParenImpCasts();
    if (pointer->getType()->isArrayType())
      return value(pointer, path, frame);
    if (const auto *self = dyn_cast<CXXThisExpr>(pointer))
      if (const Frame *bound = frames.binding(*self, frame))
        return object(bound->call.object, path, bound->caller);
    anyObject(path, frame);
  }

  /// Where the object is not known, its field can hold what that field of any object can.
  void anyObject(Path path, const Frame *frame) {
    if (path.empty() || path.back()->getType()->isReferenceType())
      return giveUp();
    const FieldDecl &field = *path.back();
    if (!firstVisit(field, {}, frame))
      return;
    origins.open |= !seesAllWrites(field);
    Writes writes = findWrites(index, field, {});
    for (const Expr *initializer : index.initializersOf(field))
      writes.copies.push_back({initializer, {}});
    if (writes.escapes || (writes.copies.empty() && writes.allocations.empty()))
      giveUp();
    written(writes, frame);
  }

  void written(const Writes &writes, const Frame *frame) {
    for (const Writes::Copy &copy : writes.copies)
      value(copy.source, copy.path, frame);
    for (const Call &call : writes.allocations)
      if (std::optional<HeapSource> block = storedBlock(call))
        addHeap(*call.expression, *block);
  }

  void variable(const VarDecl &variable, Path path, const Frame *frame) {
    if (!variable.hasLocalStorage())
      frame = nullptr;
    if (!firstVisit(variable, path, frame))
      return;
    origins.open |= !seesAllWrites(variable);
    if (auto [argument, caller] = boundArgument(variable, frame); argument)
      value(argument, path, caller);
    else if (const auto *parameter = dyn_cast<ParmVarDecl>(&variable))
      fromCallers({parameter, FieldPath(path)});
    else if (const Expr *initializer = variable.getAnyInitializer())
      value(initializer, path, frame);
    else if (variable.isExceptionVariable() || !variable.hasDefinition() ||
             isDeviceVariable(variable))
      giveUp();

    Writes writes = findWrites(index, variable, path);
    if (writes.escapes)
      anyObject(path, frame);
    written(writes, frame);
  }

  void addressOfVariable(const VarDecl &variable, const Frame *frame) {
    if (isDeviceVariable(variable))
      return;
    if (!variable.getType()->isReferenceType())
      return addOwner(&variable, {});
    if (auto [argument, caller] = boundArgument(variable, frame); argument)
      return address(argument, caller);
    const auto *parameter = dyn_cast<ParmVarDecl>(&variable);
    if (!parameter)
      return variable.getAnyInitializer() ? address(variable.getAnyInitializer(), frame) : giveUp();
    // A reference to one value may well refer to the first element of an array.
    QualType referent = variable.getType().getNonReferenceType();
    if (referent->isArrayType() || holderOf(referent) == Holder::Inline)
      addOwner(&variable, {});
    if (addressedParameters.insert(parameter).second)
      fromCallers({parameter, {}, /*isAddress=*/true});
  }

  void fromCallers(const ParameterOrigin &origin) {
    origins.parameters.push_back(origin);
    const auto *function = dyn_cast<FunctionDecl>(origin.parameter->getDeclContext());
    if (!function || index.callsOf(*function).empty())
      return giveUp();
    if (!seesAllCalls(index, *function)) {
      // Callers elsewhere can only pass on what this file has put into such a field.
      if (!origin.path.empty() && seesAllWrites(*origin.path.back()))
        anyObject(origin.path, nullptr);
      else
        origins.open = true;
    }
    for (const Call &call : index.callsOf(*function)) {
      const Expr *argument = call.argumentFor(*origin.parameter);
      if (!argument)
        giveUp();
      else if (origin.isAddress)
        address(argument, nullptr);
      else
        value(argument, origin.path, nullptr);
    }
  }

  /// Adds the container at `path` in an object, given as such or by its address, if it has a name.
  bool container(const Expr *expression, Path path, const Frame *frame) {
    expression = unwrap(expression->IgnoreParenImpCasts())->IgnoreParenImpCasts();
    if (!step())
      return false;
    if (const auto *self = dyn_cast<CXXThisExpr>(expression)) {
      if (const Frame *bound = frames.binding(*self, frame))
        return container(bound->call.object, path, bound->caller);
      addOwner(nullptr, path);
      return true;
    }
    if (expression->getType()->isPointerType())
      return false;
    if (const VarDecl *named = variableNamedBy(*expression)) {
      if (named->isImplicit() || isa<DecompositionDecl>(named))
        return false;
      if (named->getType()->isReferenceType()) {
        if (auto [argument, caller] = boundArgument(*named, frame); argument)
          return container(argument, path, caller);
        if (!isa<ParmVarDecl>(named) && named->getInit() &&
            container(named->getInit(), path, frame))
          return true;
      }
      addOwner(named, path);
      return true;
    }
    if (const auto *member = dyn_cast<MemberExpr>(expression))
      return isa<FieldDecl>(member->getMemberDecl()) &&
             container(member->getBase(), prepend(member->getMemberDecl(), path), frame);
    if (const auto *choice = dyn_cast<ConditionalOperator>(expression)) {
      bool first = container(choice->getTrueExpr(), path, frame);
      return container(choice->getFalseExpr(), path, frame) && first;
    }
    return false;
  }

  void aggregate(const InitListExpr &list, Path path, const Frame *frame) {
    const CXXRecordDecl *record = list.getType()->getAsCXXRecordDecl();
    if (!record || list.isTransparent()) {
      for (const Expr *element : list.inits())
        if (element)
          value(element, path, frame);
      if (list.hasArrayFiller())
        value(list.getArrayFiller(), path, frame);
      return;
    }
    for (auto [field, initializer] : fieldInitializers(list))
      if (!path.empty() && field == path.front())
        return value(initializer, path.drop_front(), frame);
    anyObject(path, frame);
  }

  void construction(const CXXConstructorDecl &constructor, const Call &call, Path path,
                    const Frame *frame) {
    if (constructor.isCopyOrMoveConstructor() && constructor.isDefaulted())
      return value(call.arguments.front(), path, frame);
    if (constructor.isTrivial())
      return;
    const Frame *callee = frames.enter(call, frame);
    const auto *definition = cast_or_null<CXXConstructorDecl>(constructor.getDefinition());
    const auto *body = dyn_cast_or_null<CompoundStmt>(constructor.getBody());
    if (body && body->body_empty() && !path.empty())
      for (const CXXCtorInitializer *initializer : definition->inits())
        if (initializer->getMember() == path.front())
          return value(initializer->getInit(), path.drop_front(), callee);
    anyObject(path, callee);
  }

  void result(const Call &call, Path path, const Frame *frame) {
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(call.callee)) {
      if (holderOf(call.expression->getType()) != Holder::Pointer)
        construction(*constructor, call, path, frame);
      else if (!call.arguments.empty())
        adopted(call.arguments.front(), frame);
      return;
    }
    if (returnsElement(call))
      return anyObject(path, frame);
    OverloadedOperatorKind kind = call.callee->getOverloadedOperator();
    if (callsLibrary(call, {"data", "c_str", "begin", "cbegin", "end", "cend", "get", "release",
                            "subspan", "first", "last"}) ||
        (holderCalled(call) == Holder::Pointer &&
         (kind == OO_Arrow || kind == OO_Plus || kind == OO_Minus))) {
      if (call.object)
        return elements(call.object, frame);
      if (!callsLibrary(call, {"get"}) && !call.arguments.empty())
        return adopted(call.arguments.front(), frame);
    }
    if (callsLibrary(call, {"addressof"}))
      return address(call.arguments.front(), frame);

    const Frame *callee = frames.enter(call, frame);
    if (!callee || index.resultsOf(*call.callee).empty())
      return giveUp();
    for (const Expr *returned : index.resultsOf(*call.callee))
      value(returned, path, callee);
  }

  const ProgramIndex &index;
  unsigned steps = 0;
  Frames frames;
  std::set<const ParmVarDecl *> addressedParameters;
  std::set<std::tuple<const Decl *, FieldPath, const Frame *>> visited;
};

} // namespace

bool Origins::meets(const Origins &other) const {
  return llvm::any_of(waypoints, [&](const auto &each) { return other.waypoints.contains(each); });
}

Origins traceValue(const ProgramIndex &index, const Expr &expression, Path path) {
  Tracer tracer(index);
  tracer.value(&expression, path, nullptr);
  return std::move(tracer.origins);
}

Origins traceAddress(const ProgramIndex &index, const Expr &expression) {
  Tracer tracer(index);
  tracer.address(&expression, nullptr);
  return std::move(tracer.origins);
}

Origins traceElements(const ProgramIndex &index, const Expr &expression) {
  Tracer tracer(index);
  tracer.adopted(&expression, nullptr);
  return std::move(tracer.origins);
}

} // namespace memcuda

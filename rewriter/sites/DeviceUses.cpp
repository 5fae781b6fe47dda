#include "rewriter/sites/DeviceUses.h"

#include "pragmas/Diagnostics.h"
#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"
#include "rewriter/sites/Places.h"

#include "clang/AST/ASTContext.h"

using namespace clang;

namespace memcuda {
namespace {

/// What one mention of a section's subject does.
struct Use {
  /// The host address that comes of it. Null if none does.
  const Expr *address = nullptr;
  /// If not empty, why it cannot be translated. It follows the subject's name.
  StringRef problem;

  bool isHarmless() const { return !address && problem.empty(); }
};

constexpr Use changed = {nullptr, "cannot be changed here, or be passed on so that it could be"};
constexpr Use dereferenced = {nullptr, "is on the device here, so the host can only take the "
                                       "addresses of its elements"};
constexpr Use untranslated = {nullptr, "cannot be given its device address in this use; take a "
                                       "pointer to its elements, and use that"};

bool isNamed(const Call &call, std::initializer_list<StringRef> names) {
  return call.callee->getIdentifier() && llvm::is_contained(names, call.callee->getName());
}

/// A library passes on such a parameter, and does not assign to it.
bool isForwarded(const Call &call, const Expr &argument) {
  const FunctionTemplateDecl *generic = call.callee->getPrimaryTemplate();
  if (!generic || generic->getTemplatedDecl()->param_empty())
    return false;
  ArrayRef<ParmVarDecl *> parameters = generic->getTemplatedDecl()->parameters();
  size_t position = llvm::find(call.arguments, &argument) - call.arguments.begin();
  return parameters[std::min(position, parameters.size() - 1)]
      ->getType()
      .getNonPackExpansionType()
      ->isRValueReferenceType();
}

class UseClassifier {
public:
  explicit UseClassifier(const ProgramIndex &index) : index(index) {}

  /// `isCopied` says that the mention will be replaced by a variable, which has an address.
  Use classify(const Expr &mention, bool isCopied) const {
    if (mention.getType()->isPointerType())
      return mention.isPRValue() ? Use{&mention} : ofPointer(mention, mention, isCopied);
    const Expr &whole = withWrappers(index, mention);
    const Stmt *parent = index.parentOf(whole);
    if (const auto *discard = dyn_cast_or_null<CastExpr>(parent);
        discard && discard->getCastKind() == CK_ToVoid)
      return {};
    if (std::optional<Call> call = parent ? asCall(*parent) : std::nullopt;
        call && !addressTaken(index, whole))
      return call->object == &whole || (!call->object && isFromLibrary(*call->callee))
                 ? ofCall(*call)
                 : untranslated;
    if (holderOf(mention.getType()) == Holder::None && containerElement(mention.getType()).isNull())
      return ofElement(whole);
    const auto *member = dyn_cast_or_null<MemberExpr>(parent);
    return member ? ofMember(*member) : untranslated;
  }

  /// A member of a container.
  Use ofMember(const MemberExpr &member) const {
    if (!isa<CXXMethodDecl>(member.getMemberDecl()))
      return member.getType()->isArithmeticType() ? Use() : untranslated;
    std::optional<Call> call = asCall(*index.parentOf(member));
    return call ? ofCall(*call) : untranslated;
  }

private:
  Use ofPointer(const Expr &mention, const Expr &lvalue, bool isCopied) const {
    const Expr &whole = withWrappers(index, lvalue);
    const auto *parent = dyn_cast_or_null<Expr>(index.parentOf(whole));
    bool isConstant = whole.getType().isConstQualified();
    if (const Expr *address = addressTaken(index, whole)) {
      // As in the arguments of `cudaLaunchKernel`.
      const auto *user = dyn_cast_or_null<CastExpr>(index.parentOf(withWrappers(index, *address)));
      if (!isConstant && !(user && user->getType()->isVoidPointerType()))
        return changed;
      return isCopied ? Use{&mention} : untranslated;
    }
    if (isConstant || (isa_and_nonnull<CastExpr>(parent) && parent->isPRValue()))
      return {&mention};
    if (!parent)
      return changed;
    std::optional<Call> call = asCall(*parent);
    if (isa<ConditionalOperator>(parent) || splitAtComma(*parent) ||
        (call && forwardsArgument(*call)))
      return ofPointer(mention, *parent, isCopied);
    return call && isForwarded(*call, whole) ? Use{&mention} : changed;
  }

  Use ofElement(const Expr &element) const {
    const Expr &part = selectedPart(index, element);
    if (const Expr *address = addressTaken(index, part))
      return {address};
    return part.getType()->isArrayType() ? untranslated : dereferenced;
  }

  Use ofCall(const Call &call) const {
    QualType result = call.expression->getType();
    OverloadedOperatorKind kind = call.callee->getOverloadedOperator();
    if (isNamed(call, {"data", "get", "c_str", "begin", "end", "cbegin", "cend"}) &&
        (result->isPointerType() || holderOf(result) == Holder::Pointer))
      return {call.expression};
    if (kind == OO_Subscript || kind == OO_Call || kind == OO_Star ||
        isNamed(call, {"at", "front", "back"}))
      return call.expression->isGLValue() ? ofElement(*call.expression) : dereferenced;
    const auto *method = dyn_cast<CXXMethodDecl>(call.callee);
    bool asksShape = isNamed(call, {"size", "ssize", "empty"}) ||
                     (method && method->isConst() && result->isIntegerType());
    return asksShape ? Use() : untranslated;
  }

  const ProgramIndex &index;
};

bool namesSubject(const ProgramIndex &index, const TracedDirective &directive, Place subject) {
  return directive.statement.directive->kind == ResidencyDirective::Kind::UseDevice &&
         llvm::any_of(directive.sections, [&](const TracedPointer &section) {
           return samePlace(index, subjectOf(*section.operand), subject);
         });
}

/// Finds the uses of one section in one instantiation.
class UseFinder {
public:
  UseFinder(const ProgramIndex &index, const TracedDirective &directive, const Expr &base,
            ArrayRef<TracedDirective> all)
      : index(index), classifier(index), directive(directive), all(all), subject(subjectOf(base)),
        name(printExpression(index.context(), *subject.expression)) {
    const VarDecl *named = subject.isPointee ? nullptr : variableNamedBy(*subject.expression);
    if (named && named->hasLocalStorage() && subject.expression->getType()->isPointerType())
      access.variable = named->getNameAsString();
    for (Place part = subject; !part.isPointee;) {
      const auto *member = dyn_cast<MemberExpr>(part.expression);
      if (!member || !isa<FieldDecl>(member->getMemberDecl()))
        break;
      owners.push_back(part = placeOfObject(*member->getBase()));
    }
    addParts(*subject.expression);
  }

  DeviceAccess find() {
    walk(*directive.statement.body);
    if (deviceLambda && hasAnnotatedLaunch)
      error(deviceLambda->getBeginLoc(), "cannot be used in a device lambda beside an annotated "
                                         "launch; name a local pointer instead");
    return std::move(access);
  }

private:
  /// The variables that choose the subject, such as `i` in `rows[i]`.
  void addParts(const Stmt &part) {
    if (const auto *variable = dyn_cast<DeclRefExpr>(&part);
        variable && &part != subject.expression)
      selectors.insert(variable->getDecl());
    for (const Stmt *child : part.children())
      if (child)
        addParts(*child);
  }

  void error(SourceLocation location, const Twine &problem) {
    reportErrorIn(*index.functionOf(*directive.statement.whole), location,
                  "'" + name + "' is named in 'use_device', and " + problem);
  }

  void walk(const Stmt &statement) {
    if (llvm::any_of(all, [&](const TracedDirective &inner) {
          return inner.statement.whole == &statement && namesSubject(index, inner, subject);
        }))
      return;
    if (const auto *lambda = dyn_cast<LambdaExpr>(&statement))
      return walkLambda(*lambda);
    bool isLaunch = index.annotatedCall(statement) != nullptr;
    hasAnnotatedLaunch |= isLaunch;
    if (const auto *expression = dyn_cast<Expr>(&statement); expression && visit(*expression))
      return;
    annotatedLaunches += isLaunch;
    for (const Stmt *part : index.evaluatedParts(statement))
      walk(*part);
    annotatedLaunches -= isLaunch;
  }

  /// Returns whether `expression` is a mention of the subject.
  bool visit(const Expr &expression) {
    if (&expression != expression.IgnoreImplicit() || isa<ParenExpr>(expression))
      return false;
    const auto *member = dyn_cast<MemberExpr>(&expression);
    if (samePlace(index, placeOf(expression), subject)) {
      record(expression, classifier.classify(expression, !access.variable.empty()));
      return true;
    }
    if (member && member->isArrow() &&
        samePlace(index, placeOfObject(*member->getBase()), subject)) {
      record(expression, classifier.ofMember(*member));
      return true;
    }
    checkSurroundings(expression);
    return false;
  }

  void record(const Expr &mention, Use use) {
    if (!use.problem.empty())
      error(mention.getBeginLoc(), use.problem);
    else if (use.address)
      access.uses.push_back(use.address->getSourceRange());
  }

  void walkLambda(const LambdaExpr &lambda) {
    size_t before = access.uses.size();
    for (const Stmt *part : index.evaluatedParts(lambda))
      walk(*part);
    bool isUsed = llvm::any_of(llvm::drop_begin(access.uses, before), [&](SourceRange use) {
      return index.context().getSourceManager().isBeforeInTranslationUnit(
          lambda.getIntroducerRange().getEnd(), use.getBegin());
    });
    if (!isUsed)
      return;

    for (const LambdaCapture &capture : lambda.captures())
      if (copiesElements(capture))
        error(capture.getLocation(), "this lambda would use a copy of it; capture it by reference, "
                                     "or capture a pointer to its elements");
    if (access.variable.empty() && isDeviceLambda(lambda))
      deviceLambda = &lambda;

    const auto *listed = llvm::find_if(lambda.explicit_captures(), [&](const LambdaCapture &each) {
      return each.capturesVariable() &&
             each.getCapturedVar() == variableNamedBy(*subject.expression);
    });
    if (!access.variable.empty() && listed != lambda.explicit_capture_end() &&
        !holdsDirective(lambda))
      access.uses.emplace_back(listed->getLocation());
    else if (lambda.getCaptureDefault() == LCD_None)
      access.captures.push_back(lambda.getIntroducerRange().getEnd());
    else
      access.closures.push_back(lambda.getIntroducerRange().getBegin());
  }

  bool copiesElements(const LambdaCapture &capture) const {
    auto sharesElements = [](QualType type) {
      return type->isScalarType() || holderOf(type) == Holder::Pointer;
    };
    if (sharesElements(subject.expression->getType()) && !isAddressed())
      return false;
    if (capture.getCaptureKind() != LCK_ByCopy)
      return capture.getCaptureKind() == LCK_StarThis && !owners.empty() &&
             isa<CXXThisExpr>(owners.back().expression);
    const ValueDecl *variable = capture.getCapturedVar();
    if (variable == variableNamedBy(*subject.expression))
      return !subject.isPointee;
    return selectors.contains(variable) &&
           !sharesElements(variable->getType().getNonReferenceType());
  }

  /// Whether the section is about a number itself, as in `(&sum)[0 : 1]`.
  bool isAddressed() const { return subject.expression->getType()->isArithmeticType(); }

  /// The sections of an inner directive need the host's pointer.
  bool holdsDirective(const Stmt &statement) const {
    return index.asResidency(statement) || index.annotatedCall(statement) ||
           llvm::any_of(statement.children(),
                        [&](const Stmt *child) { return child && holdsDirective(*child); });
  }

  /// Reports what would change the subject's meaning, or reach it under another name.
  void checkSurroundings(const Expr &expression) {
    const auto *unary = dyn_cast<UnaryOperator>(&expression);
    const auto *binary = dyn_cast<BinaryOperator>(&expression);
    const Expr *target = unary && unary->isIncrementDecrementOp() ? unary->getSubExpr() : nullptr;
    if (binary && binary->isAssignmentOp())
      target = binary->getLHS();
    if (const auto *variable = target ? dyn_cast<DeclRefExpr>(target->IgnoreParens()) : nullptr;
        variable && selectors.contains(variable->getDecl()))
      error(variable->getLocation(), "depends on '" + variable->getDecl()->getName() +
                                         "', which therefore cannot be changed here");

    // An annotated launch takes host addresses.
    std::optional<Call> call = asCall(expression);
    if (!call || owners.empty() || annotatedLaunches > 0)
      return;
    auto isOwner = [&](const Expr *operand) {
      const Expr *written = operand->IgnoreParenImpCasts();
      if (const auto *address = dyn_cast<UnaryOperator>(written);
          address && address->getOpcode() == UO_AddrOf)
        operand = address->getSubExpr();
      return llvm::any_of(
          owners, [&](Place owner) { return samePlace(index, placeOfObject(*operand), owner); });
    };
    bool isMethod = call->object && isOwner(call->object);
    if (!isMethod && llvm::none_of(call->arguments, isOwner))
      return;
    llvm::SmallPtrSet<const FunctionDecl *, 8> seen;
    bool isKnown = index.knowsCodeOf(*call->callee) && !call->callee->isDefaulted() &&
                   !isa<CUDAKernelCallExpr>(expression);
    if (isKnown ? takesAddress(call->callee->getBody(), seen)
                : !isMethod || expression.getType()->isPointerType())
      error(expression.getBeginLoc(), "this would reach it through the object that holds it, and "
                                      "get the host's address; pass the member itself");
  }

  /// Whether code outside the directive's statement gets an address from the subject's field.
  bool takesAddress(const Stmt *statement,
                    llvm::SmallPtrSetImpl<const FunctionDecl *> &seen) const {
    if (index.annotatedCall(*statement))
      return false;
    const ValueDecl *field = cast<MemberExpr>(subject.expression)->getMemberDecl();
    if (std::optional<ResidencyStatement> inner = index.asResidency(*statement);
        inner && inner->directive->kind == ResidencyDirective::Kind::UseDevice)
      return false;
    if (const auto *member = dyn_cast<MemberExpr>(statement);
        member && member->getMemberDecl() == field)
      return !classifier.classify(*member, /*isCopied=*/false).isHarmless();
    if (std::optional<Call> call = asCall(*statement); call && index.knowsCodeOf(*call->callee) &&
                                                       seen.insert(call->callee).second &&
                                                       takesAddress(call->callee->getBody(), seen))
      return true;
    return llvm::any_of(index.evaluatedParts(*statement),
                        [&](const Stmt *part) { return takesAddress(part, seen); });
  }

  const ProgramIndex &index;
  UseClassifier classifier;
  const TracedDirective &directive;
  ArrayRef<TracedDirective> all;
  Place subject;
  std::string name;
  /// The objects of which the subject is a member, innermost first.
  SmallVector<Place> owners;
  llvm::SmallPtrSet<const ValueDecl *, 4> selectors;

  DeviceAccess access;
  unsigned annotatedLaunches = 0;
  bool hasAnnotatedLaunch = false;
  const LambdaExpr *deviceLambda = nullptr;
};

template <class Element>
void addMissing(std::vector<Element> &to, const std::vector<Element> &from) {
  for (const Element &each : from)
    if (!llvm::is_contained(to, each))
      to.push_back(each);
}

} // namespace

std::vector<DeviceAccess> findDeviceAccesses(const ProgramIndex &index,
                                             ArrayRef<TracedDirective> instances,
                                             ArrayRef<TracedDirective> all) {
  if (instances.empty())
    return {};
  std::vector<DeviceAccess> accesses(instances.front().sections.size());
  for (const auto &[number, access] : llvm::enumerate(accesses)) {
    std::optional<bool> wasPointer;
    for (const TracedDirective &instance : instances) {
      const Expr &base = *instance.sections[number].operand;
      Place subject = subjectOf(base);
      const auto first = llvm::find_if(instance.sections, [&](const TracedPointer &section) {
        return samePlace(index, subjectOf(*section.operand), subject);
      });
      // The runtime gives sections with one base the same distance, so the first serves for all.
      if (first->operand != &base) {
        if (!samePlace(index, placeOf(*first->operand), placeOf(base)))
          reportErrorIn(*index.functionOf(base), base.getBeginLoc(),
                        "an earlier section is about the same array; give both the same base");
        continue;
      }
      bool isPointer = !subject.isPointee && subject.expression->getType()->isPointerType();
      if (std::exchange(wasPointer, isPointer) == !isPointer) {
        reportErrorIn(*index.functionOf(base), base.getBeginLoc(),
                      "in 'use_device', this must be a pointer in all instantiations or in none; "
                      "name a local pointer instead");
        break;
      }
      DeviceAccess found = UseFinder(index, instance, base, all).find();
      access.variable = found.variable;
      addMissing(access.uses, found.uses);
      addMissing(access.captures, found.captures);
      addMissing(access.closures, found.closures);
    }
  }
  return accesses;
}

bool isDeviceAddress(const ProgramIndex &index, const Expr &pointer,
                     ArrayRef<TracedDirective> directives) {
  return pointer.getType()->isPointerType() &&
         llvm::any_of(directives, [&](const TracedDirective &directive) {
           return namesSubject(index, directive, subjectOf(pointer)) &&
                  index.encloses(*directive.statement.whole, pointer);
         });
}

} // namespace memcuda

#include "pragmas/LaunchCheck.h"

#include "pragmas/Diagnostics.h"
#include "pragmas/FilterCheck.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"

using namespace clang;

namespace memcuda {
namespace {

/// Undoes the injection that DirectiveReader.h describes.
void collectOperands(const Expr *injected, std::vector<const Expr *> &operands) {
  injected = injected->IgnoreImplicit()->IgnoreParens();
  if (std::optional<CommaOperands> comma = splitAtComma(*injected)) {
    collectOperands(comma->left, operands);
    collectOperands(comma->right, operands);
  } else if (const auto *cast = dyn_cast<CStyleCastExpr>(injected)) {
    const Expr *operand = cast->getSubExpr()->IgnoreImplicit();
    if (const auto *parentheses = dyn_cast<ParenExpr>(operand)) {
      operands.push_back(parentheses->getSubExpr());
    } else if (const auto *lambda = dyn_cast<LambdaExpr>(operand)) {
      if (const auto *body = dyn_cast_or_null<Expr>(lambda->getCompoundStmtBody()->body_front()))
        collectOperands(body, operands);
    }
  }
}

bool isInteger(QualType type) {
  if (const CXXRecordDecl *record = type->getAsCXXRecordDecl(); record && record->hasDefinition())
    return llvm::any_of(record->getVisibleConversionFunctions(), [](const NamedDecl *function) {
      const auto *conversion = dyn_cast<CXXConversionDecl>(function->getUnderlyingDecl());
      return conversion && !conversion->isExplicit() &&
             conversion->getConversionType()->isIntegralOrUnscopedEnumerationType();
    });
  return type->isIntegralOrUnscopedEnumerationType();
}

class SectionCheck {
public:
  explicit SectionCheck(const FunctionDecl &function) : function(function) {}

  bool passed() const { return !failed; }

  void checkBase(const Section &section, const Expr &base) {
    if (base.isTypeDependent())
      return;
    QualType type = base.getType();
    SourceLocation location = section.base.begin();
    QualType element = containerElement(type);
    if (const ArrayType *array = function.getASTContext().getAsArrayType(type))
      element = array->getElementType();
    else if (type->isPointerType())
      element = type->getPointeeType();

    if (element.isNull())
      return error(location, "a section needs a pointer, an array or a contiguous container, but "
                             "this has type " +
                                 quoted(type) + adviceFor(base));
    if (element->isFunctionType() || isIncomplete(element))
      return error(location, "a section counts elements, but " + quoted(element) +
                                 " has no size; cast the pointer to the type of its elements");
    if (section.standsAlone() &&
        (type->isIncompleteArrayType() || (type->isPointerType() && section.isPerBlock())))
      error(location, "the size of '" + section.text + "' is not known; write '" +
                          section.withBounds() + "'");
  }

  void checkBound(const Operand &operand, const Expr &bound, StringRef role) {
    if (std::optional<CommaOperands> comma = splitAtComma(*bound.IgnoreImplicit()))
      return error(comma->comma, "unexpected ','; a section is written 'pointer[first : count]'");
    if (!bound.isTypeDependent() && !isInteger(bound.getType()))
      error(operand.begin(), "the " + role + " of a section must be an integer, but has type " +
                                 quoted(bound.getType()));
  }

private:
  /// A class template's specialisation is only completed when something needs its size.
  static bool isIncomplete(QualType type) {
    const auto *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (const auto *specialization = dyn_cast_or_null<ClassTemplateSpecializationDecl>(record))
      if (specialization->getSpecializedTemplate()->getTemplatedDecl()->hasDefinition())
        return false;
    return type->isIncompleteType();
  }

  static StringRef adviceFor(const Expr &base) {
    const auto *call = dyn_cast<CXXOperatorCallExpr>(base.IgnoreImplicit());
    if (isa<ArraySubscriptExpr>(base) || (call && call->getOperator() == OO_Subscript))
      return "; a section is written 'pointer[first : count]'";
    if (findMethod(base.getType(), "get"))
      return "; did you mean to call 'get()'?";
    return base.isLValue() && base.getType()->isArithmeticType()
               ? "; one variable is written '(&variable)[0 : 1]'"
               : "";
  }

  std::string quoted(QualType type) const {
    return "'" + type.getAsString(function.getASTContext().getPrintingPolicy()) + "'";
  }

  void error(SourceLocation location, const Twine &message) {
    reportErrorIn(function, location, message);
    failed = true;
  }

  const FunctionDecl &function;
  bool failed = false;
};

std::optional<std::vector<const Expr *>> checkOperands(ArrayRef<Section> sections,
                                                       ArrayRef<const Expr *> operands,
                                                       const FunctionDecl &function) {
  size_t written = 0;
  for (const Section &section : sections)
    written += 1 + !section.first.empty() + !section.count.empty();
  if (operands.size() != written || llvm::any_of(operands, std::mem_fn(&Expr::containsErrors)))
    return std::nullopt;

  SectionCheck check(function);
  ArrayRef<const Expr *> rest = operands;
  std::vector<const Expr *> bases;
  for (const Section &section : sections) {
    bases.push_back(rest.consume_front());
    check.checkBase(section, *bases.back());
    if (!section.first.empty())
      check.checkBound(section.first, *rest.consume_front(), "first index");
    if (!section.count.empty())
      check.checkBound(section.count, *rest.consume_front(), "count");
  }
  return check.passed() ? std::optional(std::move(bases)) : std::nullopt;
}

} // namespace

std::optional<CommaOperands> splitAtComma(const Stmt &statement) {
  if (const auto *binary = dyn_cast<BinaryOperator>(&statement); binary && binary->isCommaOp())
    return CommaOperands{binary->getLHS(), binary->getRHS(), binary->getOperatorLoc()};
  // In a template a comma is a call as soon as some `operator,` is in scope.
  if (const auto *call = dyn_cast<CXXOperatorCallExpr>(&statement);
      call && call->getOperator() == OO_Comma)
    return CommaOperands{call->getArg(0), call->getArg(1), call->getOperatorLoc()};
  return std::nullopt;
}

std::optional<CheckedLaunch> checkLaunch(const LaunchDirective &directive,
                                         const CommaOperands &statement,
                                         const FunctionDecl &function) {
  if (!checkHostCode(directive, "launch", function) || statement.left->containsErrors())
    return std::nullopt;
  CheckedLaunch launch{dyn_cast<CUDAKernelCallExpr>(statement.left->IgnoreImplicit())};
  if (!launch.call || launch.call->getBeginLoc() != directive.statement) {
    reportMissingLaunch(function.getASTContext().getDiagnostics(), directive.location);
    return std::nullopt;
  }
  std::vector<const Expr *> operands;
  collectOperands(statement.right, operands);
  const Expr *condition = directive.filter && !operands.empty() ? operands.back() : nullptr;
  auto bases =
      checkOperands(directive.sections, ArrayRef(operands).drop_back(condition ? 1 : 0), function);
  if (!bases ||
      (directive.filter && !(condition && checkFilter(*directive.filter, *condition, function))))
    return std::nullopt;
  launch.bases = std::move(*bases);
  return launch;
}

std::optional<std::vector<const Expr *>>
checkSections(ArrayRef<Section> sections, const Expr &injected, const FunctionDecl &function) {
  std::vector<const Expr *> operands;
  collectOperands(&injected, operands);
  return checkOperands(sections, operands, function);
}

void reportErrorIn(const FunctionDecl &function, SourceLocation location, const Twine &message) {
  const ASTContext &context = function.getASTContext();
  reportError(context.getDiagnostics(), location, message);
  if (!function.isTemplateInstantiation() || function.getPointOfInstantiation().isInvalid())
    return;
  std::string name;
  llvm::raw_string_ostream stream(name);
  function.getNameForDiagnostic(stream, context.getPrintingPolicy(), /*Qualified=*/true);
  reportNote(context.getDiagnostics(), function.getPointOfInstantiation(),
             "in instantiation of '" + name + "' requested here");
}

bool isDeviceCode(const FunctionDecl &function) {
  for (const DeclContext *context = &function; context; context = context->getParent()) {
    const auto *enclosing = dyn_cast<FunctionDecl>(context);
    if (enclosing &&
        (enclosing->hasAttr<CUDAGlobalAttr>() ||
         (enclosing->hasAttr<CUDADeviceAttr>() && !enclosing->hasAttr<CUDAHostAttr>())))
      return true;
  }
  return false;
}

bool checkHostCode(const Directive &directive, StringRef name, const FunctionDecl &function) {
  if (!isDeviceCode(function))
    return true;
  reportError(function.getASTContext().getDiagnostics(), directive.location,
              quotedDirective(name) + " cannot be used in device code");
  return false;
}

const CXXMethodDecl *findMethod(QualType type, StringRef name) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition())
    return nullptr;
  for (const NamedDecl *member : record->lookup(&record->getASTContext().Idents.get(name)))
    if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(member->getAsFunction());
        method && member->getAccess() == AS_public)
      return method;
  for (const CXXBaseSpecifier &base : record->bases())
    if (base.getAccessSpecifier() == AS_public)
      if (const CXXMethodDecl *method = findMethod(base.getType(), name))
        return method;
  return nullptr;
}

QualType containerElement(QualType type) {
  const CXXMethodDecl *data = findMethod(type, "data");
  if (!data || !findMethod(type, "size") || !data->getReturnType()->isPointerType())
    return {};
  return data->getReturnType()->getPointeeType();
}

} // namespace memcuda

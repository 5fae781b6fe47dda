#include "rewriter/sites/Afterwards.h"

#include "rewriter/sites/Expressions.h"
#include "rewriter/sites/Library.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda {
namespace {

/// Tells the code that surely neither reads nor writes a region's data on the host.
class QuietCode {
public:
  QuietCode(const ProgramIndex &index, const TracedDirective &region)
      : index(index), region(region) {}

  bool isQuiet(const Stmt *statement) {
    if (!statement || isa<LambdaExpr, UnaryExprOrTypeTraitExpr>(statement))
      return true;
    return isQuietItself(*statement) &&
           llvm::all_of(statement->children(), [&](const Stmt *child) { return isQuiet(child); });
  }

  /// Whether the variables that `statement` declares end quietly.
  bool endsQuietly(const Stmt *statement) {
    const auto *declarations =
        dyn_cast_or_null<DeclStmt>(statement ? statement->stripLabelLikeStatements() : nullptr);
    return !declarations || llvm::all_of(declarations->decls(), [&](const Decl *declaration) {
      const auto *variable = dyn_cast<VarDecl>(declaration);
      return !variable || isDestroyedQuietly(variable->getType());
    });
  }

private:
  bool isQuietItself(const Stmt &statement) {
    if (const auto *load = dyn_cast<CastExpr>(&statement))
      return !llvm::is_contained({CK_LValueToRValue, CK_LValueToRValueBitCast},
                                 load->getCastKind()) ||
             isApart(*load->getSubExpr());
    if (const auto *binary = dyn_cast<BinaryOperator>(&statement))
      return !binary->isAssignmentOp() || isApart(*binary->getLHS());
    if (const auto *unary = dyn_cast<UnaryOperator>(&statement))
      return !unary->isIncrementDecrementOp() || isApart(*unary->getSubExpr());
    if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(&statement))
      return isDestroyedQuietly(temporary->getType());
    if (const auto *defaulted = dyn_cast<CXXDefaultArgExpr>(&statement))
      return isQuiet(defaulted->getExpr());
    if (const auto *defaulted = dyn_cast<CXXDefaultInitExpr>(&statement))
      return isQuiet(defaulted->getExpr());
    // A plain launch cannot be given host addresses.
    if (isa<CUDAKernelCallExpr>(statement))
      return true;
    if (std::optional<Call> call = asCall(statement))
      return isQuietCall(*call);
    return endsQuietly(&statement) &&
           isa<CompoundStmt, NullStmt, DeclStmt, IfStmt, ForStmt, WhileStmt, DoStmt, SwitchStmt,
               SwitchCase, BreakStmt, ContinueStmt, ReturnStmt, AttributedStmt, CXXTryStmt,
               CXXCatchStmt, DeclRefExpr, MemberExpr, ArraySubscriptExpr, CXXThisExpr, ParenExpr,
               FullExpr, ConditionalOperator, MaterializeTemporaryExpr, InitListExpr,
               ImplicitValueInitExpr, CXXScalarValueInitExpr, SubstNonTypeTemplateParmExpr,
               IntegerLiteral, FloatingLiteral, CharacterLiteral, StringLiteral, CXXBoolLiteralExpr,
               CXXNullPtrLiteralExpr, GNUNullExpr, PredefinedExpr, SourceLocExpr>(statement);
  }

  /// Whether the lvalue `object` lies outside the region's data.
  bool isApart(const Expr &object) const {
    const Expr *written = unwrap(object.IgnoreParenImpCasts());
    if (isa<MaterializeTemporaryExpr>(object) || written->isPRValue())
      return true;
    if (const auto *choice = dyn_cast<ConditionalOperator>(written))
      return isApart(*choice->getTrueExpr()) && isApart(*choice->getFalseExpr());
    if (std::optional<Call> call = asCall(*written))
      return callsLibrary(*call, {"min", "max"}) && areApart(*call);
    if (const VarDecl *variable = variableNamedBy(*written)) {
      if (variable->getType()->isReferenceType())
        return holdsElementsElsewhere(written->getType()) && hasOnlyNumbers();
      return llvm::none_of(region.sections, [&](const TracedPointer &section) {
        return mayHold(*variable, section.origins);
      });
    }
    // An array of numbers is not part of an object that has pointers or sizes for members.
    const auto *member = dyn_cast<MemberExpr>(written);
    return member && !member->getMemberDecl()->getType()->isReferenceType() && hasOnlyNumbers() &&
           (holdsElementsElsewhere(member->getType()) ||
            (member->isArrow() ? isa<CXXThisExpr>(member->getBase()->IgnoreParenImpCasts()) &&
                                     member->getType()->isScalarType() && !mayBeInThis()
                               : isApart(*member->getBase())));
  }

  bool areApart(const Call &call) const {
    return llvm::all_of(call.arguments, [&](const Expr *argument) {
      return argument->isPRValue() ? argument->getType()->isArithmeticType() : isApart(*argument);
    });
  }

  static bool holdsElementsElsewhere(QualType type) {
    return type->isPointerType() || holderOf(type) == Holder::Container ||
           holderOf(type) == Holder::Pointer;
  }

  bool mayHold(const VarDecl &variable, const Origins &origins) const {
    if (holdsElementsElsewhere(variable.getType()) && hasOnlyNumbers())
      return false;
    return (!variable.hasLocalStorage() && !variable.getType().isConstQualified() &&
            (origins.unknown || origins.open) && !variable.getType()->isScalarType()) ||
           llvm::any_of(origins.owners, [&](const OwnerOrigin &owner) {
             return declaresSameEntity(owner.variable, &variable) && owner.path.empty();
           });
  }

  bool mayBeInThis() const {
    return llvm::any_of(region.sections, [](const TracedPointer &section) {
      return llvm::any_of(section.origins.owners, [](const OwnerOrigin &owner) {
        return !owner.variable && owner.path.empty();
      });
    });
  }

  /// Whether no element of the region is a pointer or a container, or has one.
  bool hasOnlyNumbers() const {
    return llvm::all_of(region.sections, [](const TracedPointer &section) {
      QualType type = section.operand->getType();
      QualType element = containerElement(type);
      return isNumbers(element.isNull() ? QualType(type->getPointeeOrArrayElementType(), 0)
                                        : element);
    });
  }

  static bool isNumbers(QualType type) {
    const Type *element = type->getBaseElementTypeUnsafe();
    const CXXRecordDecl *record = element->getAsCXXRecordDecl();
    if (!record)
      return element->isArithmeticType();
    return record->hasDefinition() && record->getNumBases() == 0 &&
           llvm::all_of(record->fields(),
                        [](const FieldDecl *field) { return isNumbers(field->getType()); });
  }

  bool isQuietCall(const Call &call) {
    const auto *method = dyn_cast<CXXMethodDecl>(call.callee);
    if (method && method->isTrivial())
      return areApart(call) && (!call.object || isApart(*call.object));
    if (index.knowsCodeOf(*call.callee))
      return isQuietFunction(*call.callee->getDefinition());
    if (!isFromLibrary(*call.callee))
      return false;
    if (forwardsArgument(call) || returnsElement(call) ||
        callsLibrary(call, {"data", "size", "empty", "get", "begin", "end"}))
      return true;
    if (callsLibrary(call, {"swap", "min", "max"}))
      return areApart(call) && (!call.object || isApart(*call.object));
    // The link-time layer sees these, or they take no address of data.
    if (callsLibrary(call, {"__cudaPushCallConfiguration", "cudaStreamSynchronize",
                            "cudaEventRecord", "cudaEventSynchronize"}))
      return true;
    return !call.object && llvm::all_of(call.arguments, [](const Expr *argument) {
      return (argument->isPRValue() && argument->getType()->isArithmeticType()) ||
             isa<StringLiteral>(argument->IgnoreParenImpCasts());
    });
  }

  bool isQuietFunction(const FunctionDecl &function) {
    if (!entered.insert(&function).second)
      return true;
    const auto *constructor = dyn_cast<CXXConstructorDecl>(&function);
    return isQuiet(function.getBody()) &&
           (!constructor || llvm::all_of(constructor->inits(), [&](const CXXCtorInitializer *each) {
             return isQuiet(each->getInit());
           }));
  }

  bool isDestroyedQuietly(QualType type) {
    const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition() || record->hasTrivialDestructor())
      return true;
    if (QualType element = containerElement(type); !element.isNull() && isFromLibrary(*record))
      return isDestroyedQuietly(element);
    const CXXDestructorDecl *destructor = record->getDestructor();
    return destructor && !isFromLibrary(*record) &&
           (destructor->isDefaulted() ||
            (index.knowsCodeOf(*destructor) && isQuietFunction(*destructor->getDefinition()))) &&
           llvm::all_of(record->bases(),
                        [&](const auto &base) { return isDestroyedQuietly(base.getType()); }) &&
           llvm::all_of(record->fields(),
                        [&](const auto *field) { return isDestroyedQuietly(field->getType()); });
  }

  const ProgramIndex &index;
  const TracedDirective &region;
  /// One that is not quiet ends the whole search, so each is entered once.
  llvm::SmallPtrSet<const FunctionDecl *, 8> entered;
};

bool keepsAllOf(const TracedDirective &outer, const TracedDirective &inner) {
  return outer.statement.directive->kind == ResidencyDirective::Kind::Data &&
         llvm::all_of(inner.sections, [&](const TracedPointer &section) {
           return llvm::any_of(outer.sections, [&](const TracedPointer &around) {
             return around.origins.meets(section.origins);
           });
         });
}

bool hasJump(const Stmt *statement) {
  return statement && (isa<GotoStmt, IndirectGotoStmt>(statement) ||
                       llvm::any_of(statement->children(), hasJump));
}

} // namespace

bool isUnreadAfterwards(const ProgramIndex &index, const TracedDirective &region,
                        ArrayRef<TracedDirective> all) {
  const Stmt *body = index.functionOf(*region.statement.whole)->getBody();
  if (hasJump(body))
    return false;
  QuietCode code(index, region);
  for (const Stmt *inner = region.statement.whole; inner != body;) {
    const Stmt *outer = index.parentOf(*inner);
    if (!outer || isa<Expr>(outer))
      return false;
    if (llvm::any_of(all, [&](const TracedDirective &around) {
          return around.statement.whole == outer && keepsAllOf(around, region);
        }))
      return true;
    // In a loop, what comes before the region follows it too, and so does the region itself.
    bool follows = isa<ForStmt, CXXForRangeStmt, WhileStmt, DoStmt>(outer);
    for (const Stmt *part : outer->children()) {
      if (!(follows ? code.isQuiet(part) : code.endsQuietly(part)))
        return false;
      follows |= part == inner && !isa<IfStmt>(outer);
    }
    inner = outer;
  }
  return true;
}

} // namespace memcuda

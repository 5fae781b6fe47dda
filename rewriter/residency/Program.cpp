#include "rewriter/residency/Program.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtCXX.h"

using namespace clang;

namespace memcuda::unasked {
namespace {

/// nvcc also compiles these for the GPU, where the runtime cannot be called.
bool isDeviceCode(const FunctionDecl &function) {
  for (const DeclContext *context = &function; context; context = context->getParent())
    if (const auto *outer = dyn_cast<FunctionDecl>(context))
      for (const Attr *attribute : outer->attrs())
        if (isa<CUDADeviceAttr, CUDAGlobalAttr>(attribute) && !attribute->isImplicit())
          return true;
  return false;
}

/// Such a jump cannot leave the scope of an object with a destructor.
bool isComputedJump(const Stmt &statement) {
  const auto *assembly = dyn_cast<GCCAsmStmt>(&statement);
  return isa<IndirectGotoStmt, AddrLabelExpr>(statement) || (assembly && assembly->isAsmGoto());
}

/// Whether the compiler may have to run a lambda, which any edit would make impossible.
bool mayRunAtCompileTime(const FunctionDecl &lambda, const ProgramIndex &index,
                         unsigned depth = 0) {
  constexpr unsigned maximumDepth = 4;
  if (!lambda.isConstexpr())
    return false;
  return depth > maximumDepth || llvm::any_of(index.callsOf(lambda), [&](const Call &call) {
           const FunctionDecl *caller = index.functionOf(*call.expression);
           if (!caller || call.expression->isInstantiationDependent() ||
               call.expression->isEvaluatable(index.context()))
             return true;
           return isLambdaCallOperator(caller) ? mayRunAtCompileTime(*caller, index, depth + 1)
                                               : caller->isConstexpr();
         });
}

/// Its children, without the body of a lambda.
auto ownParts(const Stmt &statement) {
  const auto *lambda = dyn_cast<LambdaExpr>(&statement);
  return llvm::make_filter_range(statement.children(), [lambda](const Stmt *part) {
    return part && !(lambda && part == lambda->getBody());
  });
}

} // namespace

const FunctionDecl *definitionCalledBy(const Stmt &statement) {
  std::optional<Call> call = asCall(statement);
  return call ? call->callee->getDefinition() : nullptr;
}

bool isLoop(const Stmt &statement) {
  const auto *loop = dyn_cast<DoStmt>(&statement);
  if (!loop)
    return isa<ForStmt, CXXForRangeStmt, WhileStmt>(statement);
  const Expr *condition = loop->getCond()->IgnoreParenImpCasts();
  if (const auto *number = dyn_cast<IntegerLiteral>(condition))
    return !number->getValue().isZero();
  const auto *truth = dyn_cast<CXXBoolLiteralExpr>(condition);
  return !truth || truth->getValue();
}

bool containsAny(const Stmt *statement, llvm::function_ref<bool(const Stmt &)> test) {
  return statement && (test(*statement) ||
                       llvm::any_of(statement->children(),
                                    [&](const Stmt *child) { return containsAny(child, test); }));
}

bool hasPacks(const FunctionDecl &function) {
  for (const DeclContext *context = &function; context; context = context->getParent()) {
    const TemplateArgumentList *arguments = nullptr;
    if (const auto *outer = dyn_cast<FunctionDecl>(context))
      arguments = outer->getTemplateSpecializationArgs();
    else if (const auto *record = dyn_cast<ClassTemplateSpecializationDecl>(context))
      arguments = &record->getTemplateInstantiationArgs();
    if (arguments && llvm::any_of(arguments->asArray(), [](const TemplateArgument &argument) {
          return argument.getKind() == TemplateArgument::Pack;
        }))
      return true;
  }
  return false;
}

class Program::Finder : public ConstDynamicRecursiveASTVisitor {
public:
  Finder(Program &program, bool withSystemHeaders)
      : program(program), withSystemHeaders(withSystemHeaders) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(const Decl *declaration) override {
    bool skips = declaration && !withSystemHeaders &&
                 program.context.getSourceManager().isInSystemHeader(declaration->getLocation());
    return skips || ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(const FunctionDecl *function) override {
    program.hasUnreadCode |= function->hasSkippedBody();
    if (!function->doesThisDeclarationHaveABody() || !function->getBody() ||
        !seen.insert(function).second)
      return true;
    if (!function->isDependentContext())
      program.instances[function->getBody()->getBeginLoc()].push_back(function);
    else if (containsAny(function->getBody(),
                         [&](const Stmt &part) { return program.directiveOf(part); }))
      program.launchingTemplates.push_back(function);
    return true;
  }

  bool VisitLambdaExpr(const LambdaExpr *lambda) override {
    VisitFunctionDecl(lambda->getCallOperator());
    if (const FunctionTemplateDecl *generic = lambda->getDependentCallOperator()) {
      for (const FunctionDecl *instantiation : generic->specializations()) {
        VisitFunctionDecl(instantiation);
        TraverseStmt(instantiation->getBody());
      }
    }
    return true;
  }

  bool VisitDeclRefExpr(const DeclRefExpr *name) override {
    if (const IdentifierInfo *word = name->getDecl()->getIdentifier())
      program.jumpsAcrossCalls |=
          isa<FunctionDecl>(name->getDecl()) &&
          (word->getName().contains("setjmp") || word->getName().contains("longjmp"));
    return true;
  }

private:
  Program &program;
  bool withSystemHeaders;
  llvm::DenseSet<const FunctionDecl *> seen;
};

Program::Program(ASTContext &context, const DirectiveReader &directives, CanEdit canEdit,
                 const TokenStream &stream, const HostFacts &facts)
    : context(context), index(context, directives), text(context, stream), canEditRange(canEdit) {
  bool withSystemHeaders = false;
  for (const LaunchDirective &directive : directives.launches()) {
    directivesByPlace[directive.statement] = &directive;
    withSystemHeaders |= context.getSourceManager().isInSystemHeader(directive.location);
  }
  for (const KeptCall &call : facts.keptCalls)
    keptCalls.insert(call.callee.getBegin());
  Finder(*this, withSystemHeaders).TraverseAST(context);
  findLaunchingFunctions();
  for (const FunctionDecl *function : llvm::make_first_range(launching))
    markHolders(function->getBody());
}

/// Instantiations share statements, so this goes down from each function, and never up.
void Program::findLaunchingFunctions() {
  llvm::DenseMap<const FunctionDecl *, SmallVector<std::pair<const FunctionDecl *, const Stmt *>>>
      callers;
  std::vector<const FunctionDecl *> changed;
  auto add = [&](const FunctionDecl *function, bool seenEverywhere) {
    auto [entry, isNew] = launching.try_emplace(function, seenEverywhere);
    if (isNew || (seenEverywhere && !std::exchange(entry->second, true)))
      changed.push_back(function);
  };
  for (const Instances &functions : llvm::make_second_range(instances)) {
    for (const FunctionDecl *function : functions) {
      for (SmallVector<const Stmt *> rest = {function->getBody()}; !rest.empty();) {
        const Stmt &statement = *rest.pop_back_val();
        if (directiveOf(statement))
          add(function, true);
        else if (const FunctionDecl *callee = definitionCalledBy(statement))
          callers[callee].emplace_back(function, &statement);
        llvm::append_range(rest, ownParts(statement));
      }
    }
  }
  while (!changed.empty()) {
    const FunctionDecl *callee = changed.back();
    changed.pop_back();
    for (auto [caller, call] : callers[callee])
      add(caller, launching.lookup(callee) && isVisibleWith(*callee, *call));
  }
}

bool Program::markHolders(const Stmt *statement) {
  bool holds = directiveOf(*statement) || launching.contains(definitionCalledBy(*statement));
  for (const Stmt *part : ownParts(*statement))
    holds |= markHolders(part);
  if (holds)
    holders.insert(statement);
  return holds;
}

/// Whether every file that has `call` has the definition of its callee.
bool Program::isVisibleWith(const FunctionDecl &callee, const Stmt &call) const {
  if (context.GetGVALinkageForFunction(&callee) == GVA_StrongExternal)
    return false;
  const SourceManager &sources = context.getSourceManager();
  auto fileOf = [&](SourceLocation place) {
    return sources.getFileID(sources.getExpansionLoc(place));
  };
  const FunctionDecl *pattern = callee.getTemplateInstantiationPattern();
  FileID definition = fileOf(callee.getBody()->getBeginLoc());
  return callee.isInlined() || !callee.isExternallyVisible() ||
         definition == fileOf(call.getBeginLoc()) ||
         (pattern && definition == fileOf(pattern->getFirstDecl()->getLocation()));
}

const LaunchDirective *Program::directiveOf(const Stmt &statement) const {
  return isa<CUDAKernelCallExpr>(statement) ? directivesByPlace.lookup(statement.getBeginLoc())
                                            : nullptr;
}

bool Program::canEdit(const FunctionDecl &function) {
  if (auto known = editable.find(&function); known != editable.end())
    return known->second;
  const Stmt *body = function.getBody();
  bool isLambda = isLambdaCallOperator(&function);
  // An announcement would turn its result into a reference.
  const AutoType *deduced = function.getDeclaredReturnType()->getContainedAutoType();
  if (deduced && deduced->isDecltypeAuto())
    return false;
  return editable[&function] =
             isa_and_nonnull<CompoundStmt, CXXTryStmt>(body) && !function.isDefaulted() &&
             (isLambda || !function.isConstexpr()) && !isDeviceCode(function) &&
             (launches(function) || function.isDependentContext() ||
              !context.getSourceManager().isInSystemHeader(body->getBeginLoc())) &&
             (function.isDependentContext() || instances.contains(body->getBeginLoc())) &&
             !containsAny(body, isComputedJump) && canEditRange(body->getSourceRange());
}

bool Program::isShared(const FunctionDecl &function) const {
  GVALinkage linkage = context.GetGVALinkageForFunction(&function);
  return linkage != GVA_Internal && linkage != GVA_StrongExternal;
}

bool Program::isAlwaysGuarded(const FunctionDecl &function) {
  return launching.lookup(&function) && isShared(function) && canGuard(function);
}

/// An edit of such a function would cost a call for each element, in a Stay or not.
bool Program::isCalledPerElement(const FunctionDecl &function) const {
  if (containsAny(function.getBody(), isLoop))
    return false;
  return llvm::any_of(index.callsOf(function), [&](const Call &call) {
    const Stmt *outer = call.expression;
    while (outer && !isLoop(*outer))
      outer = index.parentOf(*outer);
    return outer && !holdsLaunch(*outer);
  });
}

/// Recursion exhausts the budget, which counts nodes of the tree.
bool Program::fitsInlined(const FunctionDecl &function, int &budget) const {
  return !containsAny(function.getBody(), [&](const Stmt &part) {
    const FunctionDecl *callee = definitionCalledBy(part);
    bool mayBeInlined =
        callee && index.knowsCodeOf(*callee) &&
        (isShared(*callee) || callee->isTemplateInstantiation() || callee->isInlined());
    --budget;
    return budget < 0 || (mayBeInlined && !fitsInlined(*callee, budget));
  });
}

std::optional<Edit> Program::forceInlining(const FunctionDecl &function) {
  constexpr int maximumNodes = 3000;
  const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
  if (jumpsAcrossCalls || (pattern && hasUnreadCode))
    return std::nullopt;
  // nvcc drops the attribute from a lambda, and from a template that has been declared before.
  if (isLambdaCallOperator(&function) ||
      (pattern && pattern->getDescribedFunctionTemplate() && pattern->getPreviousDecl()))
    return std::nullopt;
  auto hasOtherTarget = [&](const Call &call) {
    const FunctionDecl *caller = index.functionOf(*call.expression);
    return caller && llvm::any_of(caller->attrs(), llvm::IsaPred<TargetAttr, TargetClonesAttr>);
  };
  for (const FunctionDecl *each : instances.find(function.getBody()->getBeginLoc())->second) {
    const auto *method = dyn_cast<CXXMethodDecl>(each);
    int budget = maximumNodes;
    if (each->isVariadic() || (method && method->isVirtual()) ||
        isTemplateExplicitInstantiationOrSpecialization(each->getTemplateSpecializationKind()) ||
        llvm::any_of(each->attrs(), llvm::IsaPred<NoInlineAttr, TargetAttr, TargetClonesAttr,
                                                  OptimizeNoneAttr, NakedAttr>) ||
        llvm::any_of(index.callsOf(*each), hasOtherTarget) || !fitsInlined(*each, budget))
      return std::nullopt;
  }
  const FunctionDecl &written = pattern ? *pattern : function;
  std::optional<TokenRange> first = text.tokensOf(written.getInnerLocStart());
  // These must come first.
  if (!first || text.token(first->first).isOneOf(tok::l_square, tok::kw_extern, tok::kw_template))
    return std::nullopt;
  return Edit{
      *first,
      std::string("__attribute__((always_inline)) ") + (written.isInlined() ? "" : "inline "), ""};
}

bool Program::canGuard(const FunctionDecl &function) {
  if (auto known = guardable.find(&function); known != guardable.end())
    return known->second;
  return guardable[&function] =
             !isa<CXXConstructorDecl, CXXDestructorDecl>(function) && !function.isWeak() &&
             isa_and_nonnull<CompoundStmt>(function.getBody()) && canEdit(function) &&
             (!needsInlining(function) || forceInlining(function)) &&
             (launches(function) ||
              !(isCalledPerElement(function) || mayRunAtCompileTime(function, index)));
}

} // namespace memcuda::unasked

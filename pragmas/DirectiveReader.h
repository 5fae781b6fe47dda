// Collects a translation unit's directives while Clang parses it.
#pragma once

#include "pragmas/Directive.h"

#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"

#include <deque>

namespace memcuda {

/// Handles `#pragma memcuda`, and has Clang check each clause's expressions in their scope.
///
/// The reader follows the tokens after a directive. If they form a launch, it gives the parser
/// the expressions again, with their own locations, after the closing parenthesis:
///
///   kernel<<<grid, block>>>(arguments), ((void)nullptr, (void)(base), (void)(count), ...);
///
/// The statement stays one expression, so `else`, labels and `break` mean what they did, and a
/// misplaced directive injects nothing that could confuse the parser. The first comma has the
/// directive's location. LaunchCheck.h takes the result apart again.
class DirectiveReader : private clang::PragmaHandler {
public:
  explicit DirectiveReader(clang::Preprocessor &preprocessor);
  ~DirectiveReader() override;
  DirectiveReader(const DirectiveReader &) = delete;
  DirectiveReader &operator=(const DirectiveReader &) = delete;

  /// Must be called from the preprocessor's token watcher.
  void observe(const clang::Token &token);

  /// The directives that stand before something shaped like a launch.
  const std::deque<LaunchDirective> &launches() const { return complete; }

private:
  enum class Part { Kernel, Configuration, Arguments, Semicolon };
  enum class Progress { Unfinished, Launch, NoLaunch };

  /// A directive whose statement has not ended yet. They nest through lambdas in arguments.
  struct OpenLaunch {
    LaunchDirective directive;
    Part part = Part::Kernel;
    int depth = 0;
    bool afterChevrons = false;
    std::vector<clang::Token> kernel;
  };

  void HandlePragma(clang::Preprocessor &, clang::PragmaIntroducer introducer,
                    clang::Token &) override;
  Progress advance(OpenLaunch &launch, const clang::Token &token);
  void injectOperands(const LaunchDirective &directive);

  clang::Preprocessor &preprocessor;
  std::vector<OpenLaunch> open;
  std::deque<LaunchDirective> complete;
};

} // namespace memcuda

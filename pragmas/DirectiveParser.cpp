#include "pragmas/DirectiveParser.h"

#include "pragmas/Diagnostics.h"
#include "pragmas/Spelling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSwitch.h"

#include <array>

using namespace clang;

namespace memcuda {
namespace {

/// A run of a directive's tokens. The token after it can always be read, since the directive ends
/// with a token that is in no run.
using Tokens = ArrayRef<Token>;

SourceLocation locationAfter(Tokens tokens) { return tokens.end()->getLocation(); }

StringRef wordOf(const Token &token) {
  const IdentifierInfo *identifier = token.getIdentifierInfo();
  return identifier ? identifier->getName() : StringRef();
}

/// The end of a message about `word`, which is none of `known`.
std::string suggestion(StringRef word, ArrayRef<StringRef> known) {
  auto distance = [&](StringRef other) { return word.edit_distance_insensitive(other); };
  StringRef nearest = *std::ranges::min_element(known, {}, distance);
  if (distance(nearest) <= std::max<size_t>(2, word.size() / 2) && distance(nearest) < word.size())
    return ("; did you mean '" + nearest + "'?").str();
  return "; expected one of " + llvm::join(known, ", ");
}

/// The first token outside brackets that `matches`, or the end.
const Token *findOutsideBrackets(Tokens tokens, llvm::function_ref<bool(const Token &)> matches) {
  int depth = 0;
  return llvm::find_if(tokens, [&](const Token &token) {
    bool found = depth == 0 && matches(token);
    depth += nestingChange(token);
    return found;
  });
}

/// The first colon that belongs to no conditional operator, or the end.
const Token *findSectionColon(Tokens tokens) {
  int openConditionals = 0;
  return findOutsideBrackets(tokens, [&](const Token &token) {
    openConditionals += token.is(tok::question);
    return token.is(tok::colon) && openConditionals-- == 0;
  });
}

/// What stands between `open` and its partner. Brackets are known to be balanced.
Tokens insideBrackets(const Token *open) {
  const Token *close = open;
  for (int depth = 1; depth > 0;)
    depth += nestingChange(*++close);
  return {open + 1, close};
}

Operand makeOperand(Tokens tokens) { return {tokens.vec(), locationAfter(tokens)}; }

class DirectiveParser {
public:
  DirectiveParser(Preprocessor &preprocessor, Directive place)
      : preprocessor(preprocessor), place(place), launch{place} {}

  ParsedDirective parse(Tokens tokens) {
    using Kind = ResidencyDirective::Kind;
    static constexpr std::array<StringRef, 10> names = {"launch",   "data",       "map",    "unmap",
                                                        "update",   "use_device", "pinned", "tasks",
                                                        "pipeline", "stage"};
    StringRef name = directiveName = wordOf(*tokens.begin());
    if (name == "launch")
      return parseLaunch(tokens);
    if (name == "data")
      return parseResidency(Kind::Data, tokens, keepClauses);
    if (name == "map")
      return parseResidency(Kind::Map, tokens, keepClauses);
    if (name == "unmap")
      return parseResidency(Kind::Unmap, tokens, unmapClauses, Intent::CopyBack);
    if (name == "update")
      return parseResidency(Kind::Update, tokens, updateClauses);
    if (name == "use_device")
      return parseResidency(Kind::UseDevice, tokens, useDeviceClauses, Intent::Written);
    if (name == "pinned")
      return parsePinned(tokens);
    if (name == "tasks")
      return parseTasks(tokens);
    if (name == "pipeline")
      return parseWithOptionalClauses(Kind::Pipeline, tokens, pipelineClauses);
    if (name == "stage")
      return parseWithOptionalClauses(Kind::Stage, tokens, ArrayRef(launchClauses).take_front(3));
    if (name.empty())
      error(place.location, "expected a directive, such as 'launch', after '#pragma memcuda'");
    else
      error(place.location, "unknown memcuda directive '" + name + "'" + suggestion(name, names));
    return {};
  }

private:
  enum class Form { Word, OneArgument, Sections };

  struct Clause {
    StringRef name;
    Form form;
    /// Takes what stands in the parentheses.
    void (*parse)(DirectiveParser &, Tokens);
  };

  template <Intent intent> static void parseSections(DirectiveParser &parser, Tokens tokens) {
    parser.parseSectionList(intent, tokens);
  }
  static void parseDevice(DirectiveParser &parser, Tokens tokens) { parser.parsePlacement(tokens); }
  static void parseFilter(DirectiveParser &parser, Tokens tokens) { parser.parseCondition(tokens); }
  static void parseAsync(DirectiveParser &parser, Tokens) { parser.launch.async = true; }
  static void parseTune(DirectiveParser &parser, Tokens) { parser.launch.tunes = true; }

  /// A stage has the first three.
  static constexpr std::array<Clause, 7> launchClauses = {{
      {"in", Form::Sections, parseSections<Intent::In>},
      {"out", Form::Sections, parseSections<Intent::Out>},
      {"inout", Form::Sections, parseSections<Intent::InOut>},
      {"device", Form::OneArgument, parseDevice},
      {"async", Form::Word, parseAsync},
      {"filter", Form::OneArgument, parseFilter},
      {"tune", Form::Word, parseTune},
  }};
  static constexpr std::array<Clause, 2> keepClauses = {{
      {"keep", Form::Sections, parseSections<Intent::Keep>},
      {"scratch", Form::Sections, parseSections<Intent::Scratch>},
  }};
  static constexpr std::array<Clause, 1> unmapClauses = {{
      {"discard", Form::Sections, parseSections<Intent::Discard>},
  }};
  static constexpr std::array<Clause, 2> updateClauses = {{
      {"host", Form::Sections, parseSections<Intent::Host>},
      {"device", Form::Sections, parseSections<Intent::Device>},
  }};
  static constexpr std::array<Clause, 1> useDeviceClauses = {{
      {"in", Form::Sections, parseSections<Intent::ReadOnly>},
  }};
  static constexpr std::array<Clause, 1> pipelineClauses = {{
      {"buffer", Form::Sections, parseSections<Intent::Buffer>},
  }};

  ParsedDirective parseLaunch(Tokens tokens) {
    if (!preprocessor.getLangOpts().CUDA) {
      error(place.location, "'#pragma memcuda launch' needs a CUDA file; give the source file the "
                            "suffix .cu, or use '-x cu'");
      return {};
    }
    if (checkBrackets(tokens))
      parseClauses(tokens.drop_front(), launchClauses);
    launch.sections = std::move(sections);
    return std::move(launch);
  }

  /// `direct` is for the sections in parentheses right after the name, if there may be any.
  ResidencyDirective parseResidency(ResidencyDirective::Kind kind, Tokens tokens,
                                    ArrayRef<Clause> clauses,
                                    std::optional<Intent> direct = std::nullopt) {
    if (!checkBrackets(tokens))
      return {place, kind, directiveName};
    tokens = tokens.drop_front();
    bool hasDirect = tokens.begin()->is(tok::l_paren);
    if (tokens.empty() || (hasDirect && !direct)) {
      auto form = [](const Clause &clause) { return ("'" + clause.name + "(...)'").str(); };
      error(tokens.begin()->getLocation(), Twine("expected ") + (direct ? "'(...)' or " : "") +
                                               llvm::join(llvm::map_range(clauses, form), " or ") +
                                               " after '" + directiveName + "'");
      return {place, kind, directiveName};
    }
    if (hasDirect) {
      parseSectionList(*direct, *takeArguments(tokens));
      skipComma(tokens);
    }
    parseClauses(tokens, clauses);
    return {place, kind, directiveName, std::move(sections)};
  }

  ResidencyDirective parseWithOptionalClauses(ResidencyDirective::Kind kind, Tokens tokens,
                                              ArrayRef<Clause> clauses) {
    return tokens.size() == 1 ? ResidencyDirective{place, kind, directiveName}
                              : parseResidency(kind, tokens, clauses);
  }

  PinnedDirective parsePinned(Tokens tokens) {
    if (tokens.size() > 1)
      error(tokens[1].getLocation(), "'pinned' takes no clauses; it applies to the allocation in "
                                     "the declaration or assignment after it");
    return {place};
  }

  ResidencyDirective parseTasks(Tokens tokens) {
    if (tokens.size() > 1)
      error(tokens[1].getLocation(),
            "'tasks' takes no clauses; the launches' footprints say what depends on what");
    return {place, ResidencyDirective::Kind::Tasks, directiveName};
  }

  /// Takes a list in parentheses from the front of `tokens`, if one is there.
  static std::optional<Tokens> takeArguments(Tokens &tokens) {
    if (tokens.begin()->isNot(tok::l_paren))
      return std::nullopt;
    Tokens arguments = insideBrackets(tokens.begin());
    tokens = tokens.drop_front(arguments.size() + 2);
    return arguments;
  }

  static void skipComma(Tokens &tokens) {
    if (tokens.size() > 1 && tokens.front().is(tok::comma))
      tokens = tokens.drop_front();
  }

  void error(SourceLocation location, const Twine &message) {
    reportError(preprocessor.getDiagnostics(), location, message);
  }
  void note(SourceLocation location, const Twine &message) {
    reportNote(preprocessor.getDiagnostics(), location, message);
  }

  bool checkBrackets(Tokens tokens) {
    SmallVector<const Token *> open;
    auto closer = [&] {
      if (open.back()->is(tok::l_paren))
        return tok::r_paren;
      return open.back()->is(tok::l_square) ? tok::r_square : tok::r_brace;
    };
    auto reportUnclosed = [&](SourceLocation location) {
      error(location, Twine("expected '") + tok::getPunctuatorSpelling(closer()) + "'");
      note(open.back()->getLocation(),
           "to match this '" + preprocessor.getSpelling(*open.back()) + "'");
      return false;
    };
    for (const Token &token : tokens) {
      if (nestingChange(token) > 0) {
        open.push_back(&token);
      } else if (nestingChange(token) < 0) {
        if (open.empty()) {
          error(token.getLocation(), "unmatched '" + preprocessor.getSpelling(token) + "'");
          return false;
        }
        if (token.isNot(closer()))
          return reportUnclosed(token.getLocation());
        open.pop_back();
      }
    }
    return open.empty() || reportUnclosed(locationAfter(tokens));
  }

  void parseClauses(Tokens tokens, ArrayRef<Clause> clauses) {
    while (!tokens.empty()) {
      const Token &name = tokens.consume_front();
      if (wordOf(name).empty())
        return error(name.getLocation(),
                     "expected a clause, but found '" + preprocessor.getSpelling(name) + "'");
      parseClause(name, takeArguments(tokens), clauses);
      skipComma(tokens);
    }
  }

  void parseClause(const Token &nameToken, std::optional<Tokens> arguments,
                   ArrayRef<Clause> clauses) {
    StringRef name = wordOf(nameToken);
    SourceLocation location = nameToken.getLocation();
    const auto *clause = std::ranges::find(clauses, name, &Clause::name);
    if (clause == clauses.end()) {
      auto names = llvm::to_vector(llvm::map_range(clauses, std::mem_fn(&Clause::name)));
      return error(location, "unknown clause '" + name + "'" + suggestion(name, names));
    }
    if (clause->form == Form::Word && arguments)
      return error(location, "the '" + name + "' clause takes no arguments");
    if (clause->form != Form::Word && !arguments)
      return error(location, "expected '(' after '" + name + "'");
    auto [earlier, isFirst] = seenClauses.try_emplace(name, location);
    if (!isFirst && clause->form != Form::Sections) {
      error(location, "the '" + name + "' clause may be given only once");
      return note(earlier->second, "it was first given here");
    }
    clause->parse(*this, arguments.value_or(Tokens()));
  }

  void parsePlacement(Tokens tokens) {
    auto placement = llvm::StringSwitch<std::optional<Placement>>(wordOf(*tokens.begin()))
                         .Case("auto", Placement::Auto)
                         .Case("gpu", Placement::Gpu)
                         .Case("cpu", Placement::Cpu)
                         .Default(std::nullopt);
    if (!placement)
      return error(tokens.begin()->getLocation(), "expected 'auto', 'gpu' or 'cpu' in 'device'");
    if (tokens.size() > 1)
      return error(tokens[1].getLocation(), "expected ')'; 'device' takes one value");
    launch.placement = *placement;
  }

  void parseCondition(Tokens tokens) {
    if (tokens.empty())
      return error(tokens.end()->getLocation(), "expected a condition in 'filter'");
    FilterClause filter = {makeOperand(tokens)};
    if (findBlockVariables(tokens, filter.blockVariables,
                           "a filter cannot depend on 'threadIdx'; it decides for a whole block"))
      launch.filter = std::move(filter);
  }

  void parseSectionList(Intent intent, Tokens tokens) {
    while (true) {
      const Token *comma =
          findOutsideBrackets(tokens, [](const Token &token) { return token.is(tok::comma); });
      if (std::optional<Section> section = parseSection({tokens.begin(), comma})) {
        section->intent = intent;
        addSection(std::move(*section));
      }
      if (comma == tokens.end())
        return;
      tokens = {comma + 1, tokens.end()};
    }
  }

  std::optional<Section> parseSection(Tokens tokens) {
    auto malformed = [&](const Token *token, const Twine &problem) {
      error(token->getLocation(), problem + "; a section is written 'pointer[first : count]'");
      return std::nullopt;
    };
    if (tokens.empty())
      return malformed(tokens.end(), "expected a section");
    if (const Token *colon = findSectionColon(tokens); colon != tokens.end())
      return malformed(colon, "unexpected ':'");

    Section section;
    section.text = spellTokens(preprocessor, tokens);
    const Token *open = findOutsideBrackets(tokens, [](const Token &token) {
      return token.is(tok::l_square) &&
             findSectionColon(insideBrackets(&token)) != insideBrackets(&token).end();
    });
    section.base = makeOperand({tokens.begin(), open});
    if (open != tokens.end()) {
      Tokens bounds = insideBrackets(open);
      const Token *colon = findSectionColon(bounds);
      Tokens count(colon + 1, bounds.end());
      if (section.base.empty())
        return malformed(open, "expected a pointer before '['");
      if (count.empty())
        return malformed(count.end(), "expected a count after ':'");
      if (const Token *second = findSectionColon(count); second != count.end())
        return malformed(second, "unexpected second ':'");
      if (const Token *next = bounds.end() + 1; next != tokens.end())
        return malformed(next, next->is(tok::l_square) ? "a section has only one dimension"
                                                       : "expected ',' or ')' after the section");
      section.first = makeOperand({bounds.begin(), colon});
      section.count = makeOperand(count);
    }
    // Elsewhere these names can only be the user's own variables, or mistakes that Sema shows.
    if (directiveName == "launch" &&
        !findBlockVariables(
            tokens, section.blockVariables,
            "a section cannot depend on 'threadIdx'; describe what the whole block touches"))
      return std::nullopt;
    return section;
  }

  bool findBlockVariables(Tokens tokens, BlockVariables &variables, StringRef aboutThreads) {
    for (const Token &token : tokens) {
      // `shape.blockDim` and `Shape::blockDim` are the user's own names.
      if (&token != tokens.begin() &&
          (&token - 1)->isOneOf(tok::period, tok::arrow, tok::coloncolon))
        continue;
      StringRef word = wordOf(token);
      if (word == "threadIdx") {
        error(token.getLocation(), aboutThreads + ", with 'blockIdx', 'blockDim' and 'gridDim'");
        return false;
      }
      variables.blockIdx |= word == "blockIdx";
      variables.blockDim |= word == "blockDim";
      variables.gridDim |= word == "gridDim";
    }
    return true;
  }

  bool sameOperand(const Operand &left, const Operand &right) const {
    return llvm::equal(left.tokens, right.tokens, [&](const Token &one, const Token &other) {
      return preprocessor.getSpelling(one) == preprocessor.getSpelling(other);
    });
  }

  void addSection(Section section) {
    auto earlier = llvm::find_if(sections, [&](const Section &other) {
      return sameOperand(section.base, other.base) && sameOperand(section.first, other.first) &&
             sameOperand(section.count, other.count);
    });
    if (earlier == sections.end())
      return sections.push_back(std::move(section));
    // In `use_device(x, y) in(x)`, the clause says more about a section that is already listed.
    if (earlier->intent == Intent::Written && section.intent == Intent::ReadOnly) {
      earlier->intent = Intent::ReadOnly;
      return;
    }
    std::string problem = "is in conflicting clauses; list it once";
    if (earlier->intent == section.intent)
      problem = "is listed twice";
    else if (directiveName == "launch" || directiveName == "stage")
      problem += ", in 'inout' if it is both read and written";
    error(section.base.begin(), "'" + section.text + "' " + problem);
    note(earlier->base.begin(), "it was first listed here");
  }

  Preprocessor &preprocessor;
  Directive place;
  StringRef directiveName;
  /// Takes the clauses that only a launch has.
  LaunchDirective launch;
  std::vector<Section> sections;
  llvm::StringMap<SourceLocation> seenClauses;
};

} // namespace

ParsedDirective parseDirective(Preprocessor &preprocessor, CharSourceRange extent,
                               ArrayRef<Token> tokens) {
  return DirectiveParser(preprocessor, {tokens.front().getLocation(), extent})
      .parse(tokens.drop_back());
}

int nestingChange(const Token &token) {
  if (token.isOneOf(tok::l_paren, tok::l_square, tok::l_brace))
    return 1;
  return token.isOneOf(tok::r_paren, tok::r_square, tok::r_brace) ? -1 : 0;
}

} // namespace memcuda

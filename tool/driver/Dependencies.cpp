#include "tool/driver/Dependencies.h"

#include "clang/Basic/MakeSupport.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace llvm;

namespace memcuda {
namespace {

std::string forMake(StringRef path) {
  SmallString<128> quoted;
  clang::quoteMakeTarget(path, quoted);
  return quoted.str().str();
}

/// The preprocessor puts a backslash before a quote or a backslash.
std::string unescaped(StringRef name) {
  std::string text;
  for (size_t at = 0; at < name.size(); ++at)
    text += name[name[at] == '\\' && at + 1 < name.size() ? ++at : at];
  return text;
}

} // namespace

std::string dependencyFile(const DependencyRule &rule, ArrayRef<std::string> preprocessed) {
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> headers;
  for (StringRef text : preprocessed) {
    for (StringRef line : split(text, '\n')) {
      // `# 1 "name" 1 3` enters a file, which the 3 marks as a system header.
      if (!line.consume_front("# 1 \""))
        continue;
      auto [name, flags] = line.rsplit('"');
      if (flags.starts_with(" 1") && !name.starts_with("<") &&
          (rule.withSystemHeaders || !flags.contains('3')))
        headers.insert(unescaped(name));
    }
  }
  std::string result = rule.target + " : " + forMake(rule.source);
  for (const std::string &header : headers)
    result += " \\\n    " + forMake(header);
  result += "\n";
  if (rule.withPhonyTargets)
    for (const std::string &header : headers)
      result += "\n" + forMake(header) + ":\n";
  return result;
}

} // namespace memcuda

#include "tool/driver/Dependencies.h"

#include "tool/driver/Preprocessed.h"

#include "clang/Basic/MakeSupport.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallString.h"

#include <set>

using namespace llvm;

namespace memcuda {
namespace {

std::string forMake(StringRef path) {
  SmallString<128> quoted;
  clang::quoteMakeTarget(path, quoted);
  return quoted.str().str();
}

} // namespace

std::string dependencyFile(const DependencyRule &rule, ArrayRef<std::string> preprocessed) {
  SetVector<std::string, std::vector<std::string>, std::set<std::string>> headers;
  for (StringRef text : preprocessed)
    for (const IncludedFile &file : includedFiles(text))
      if (rule.withSystemHeaders || !file.isSystem)
        headers.insert(file.name);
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

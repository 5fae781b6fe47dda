#include "tool/driver/Command.h"
#include "tool/driver/Driver.h"

#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace memcuda;

static Error runCommandLine(ArrayRef<const char *> words) {
  Expected<Options> options = parseOptions(words.drop_front());
  if (!options)
    return options.takeError();
  Expected<Installation> installation = findInstallation(words.front());
  if (!installation)
    return installation.takeError();
  return drive(std::move(*options), *installation);
}

int main(int count, const char **words) {
  errs().enable_colors(errs().has_colors());
  int status = 0;
  handleAllErrors(
      runCommandLine({words, static_cast<size_t>(count)}),
      [&](const ExitStatus &exit) { status = exit.status; },
      [&](const ErrorInfoBase &error) {
        WithColor::error(errs(), "memcuda") << error.message() << "\n";
        status = 1;
      });
  return status;
}

// Measures kernels, fits the cost model to some of them, and judges it on the others.
#include "samples/costs/Fit.h"
#include "samples/costs/Judgement.h"
#include "samples/costs/Timing.h"

#include <charconv>
#include <iostream>

namespace {

constexpr const char *usage =
    "usage: costs measure BITS       time the trials, with up to 2^BITS elements (10 to 24)\n"
    "       costs fit FILE           print the coefficients that suit those measurements\n"
    "       costs judge FILE         the built-in model's errors on the held-out trials\n"
    "       costs judge-fitted FILE  the same on the trials that it was fitted to\n";

/// Returns whether the command made sense.
bool run(const std::string &command, const std::string &argument) {
  using namespace costs;
  if (command == "measure") {
    int bits = 0;
    const char *end = argument.data() + argument.size();
    if (std::from_chars(argument.data(), end, bits).ptr != end || bits < 10 || bits > 24)
      return false;
    measure(1 << bits, std::cout);
  } else if (command == "fit") {
    print(fit(readMeasurements(argument)), std::cout);
  } else if (command == "judge" || command == "judge-fitted") {
    judge(readMeasurements(argument), command == "judge", std::cout);
  } else {
    return false;
  }
  return true;
}

} // namespace

int main(int count, char **words) {
  try {
    if (count == 3 && run(words[1], words[2]))
      return 0;
    std::cerr << usage;
    return 2;
  } catch (const std::exception &error) {
    std::cerr << "costs: " << error.what() << '\n';
    return 1;
  }
}

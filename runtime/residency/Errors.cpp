#include "runtime/residency/Errors.h"

#include "runtime/residency/Residency.h"
#include "runtime/support/Sites.h"

#include <memcuda/error.h>

#include <cstdio>

namespace memcuda::residency {

void reportingErrors(const abi::Site &site, const std::function<void()> &work) {
  try {
    work();
  } catch (const Error &) {
    throw;
  } catch (const std::exception &error) {
    throw Error(recordOfDirective(site).describe(error.what() + describeLosses()));
  }
}

void reportingErrorsAtEnd(const abi::Site &site, int exceptions,
                          const std::function<void()> &work) {
  bool isUnwinding = std::uncaught_exceptions() > exceptions;
  try {
    reportingErrors(site, work);
  } catch (const Error &error) {
    if (!isUnwinding)
      throw;
    std::fprintf(stderr, "memcuda: error: %s\n", error.what());
  }
}

} // namespace memcuda::residency

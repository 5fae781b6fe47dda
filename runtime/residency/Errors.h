// How failures in residency statements reach the program.
#pragma once

#include <memcuda/launch.h>

#include <functional>

namespace memcuda::residency {

/// Turns what `work` throws into a memcuda::Error that names the site and any data that was lost.
void reportingErrors(const abi::Site &site, const std::function<void()> &work);

/// The same for the end of a statement, which began with `exceptions` in flight. If there are more
/// now, the error is printed.
void reportingErrorsAtEnd(const abi::Site &site, int exceptions, const std::function<void()> &work);

} // namespace memcuda::residency

// What the implementations of the directives share.
#pragma once

#include "runtime/check/Check.h"
#include "runtime/support/Links.h"

namespace memcuda::residency {

/// Does the work of a directive, under MEMCUDA_CHECK if that is on.
void perform(check::Directive which, const abi::RangeList &list, const std::function<void()> &work);

/// Throws unless `found` is all of the section. `state` is what the others are not.
void requireAll(const abi::RangeList::Named &range, const ByteSet &found, const char *state);

} // namespace memcuda::residency

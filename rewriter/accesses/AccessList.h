// Turns the touches of a kernel into its table's accesses.
#pragma once

#include "rewriter/accesses/Touches.h"
#include "rewriter/accesses/Translator.h"

namespace memcuda {

/// Fills in `table.accesses` and `table.nodes`.
void listAccesses(const std::vector<Touch> &touches, const Origins &origins, Translator &translator,
                  abi::KernelTable &table);

} // namespace memcuda

#pragma once

#include <functional>

namespace bench {

/// The cores that this process may run on.
int usableCores();

/// Calls `work(begin, end)` on parts of `[0, count)`. The threads are gone when this returns; a
/// pool's would still be spinning when the timed run starts.
void inParallel(int count, const std::function<void(int, int)> &work);

} // namespace bench

// The life of a rank other than 0: it does what rank 0 tells it.
#pragma once

#include "runtime/cluster/Post.h"

namespace memcuda::cluster {

/// Returns when the program has ended. Throws if something fails.
void serve(Post &post);

} // namespace memcuda::cluster

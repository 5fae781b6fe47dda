// Containers in memory that the GPU can reach without staging.
#pragma once

#include <memcuda/pinned.h>

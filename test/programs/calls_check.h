// Expectations about the results of CUDA calls. They hold on a real GPU and without one.
#pragma once
#include "check.h"

#include <cuda_runtime.h>

#define EXPECT_SUCCESS(call) EXPECT((call) == cudaSuccess)

/// The call returns `error` and leaves it as the last error, which this clears.
#define EXPECT_ERROR(call, error) EXPECT((call) == (error) && cudaGetLastError() == (error))

// The streaming samples in OpenACC, as g++ compiles them.
#pragma once

namespace bench::openacc {

/// If not, the loops run on the host. That is always so if g++ lacks its compiler for NVIDIA GPUs.
bool findsGpu();

void add(const float *a, const float *b, float *c, int n);
void priceOptions(const float *spot, const float *strike, const float *years, float *call,
                  float *put, int n);
void sumEachSeries(const float *x, float *y, int n);

} // namespace bench::openacc

#include "samples/bench/OpenAccLoops.h"

#ifdef _OPENACC
#include <openacc.h>

// GCC must be told what the GPU will call before it sees the definitions.
#pragma acc routine seq
inline float normalDistribution(float x);
#pragma acc routine seq
inline struct Prices priceOption(float spot, float strike, float years);
#pragma acc routine seq
inline float sumSeries(float x);
#endif

#include "samples/black_scholes/Pricing.h"
#include "samples/series/SumSeries.h"

namespace bench::openacc {

bool findsGpu() {
#ifdef _OPENACC
  return acc_get_num_devices(acc_device_nvidia) > 0;
#else
  return false;
#endif
}

void add(const float *a, const float *b, float *c, int n) {
#pragma acc parallel loop gang worker vector copyin(a[0 : n], b[0 : n]) copyout(c[0 : n])
  for (int i = 0; i < n; ++i)
    c[i] = a[i] + b[i];
}

void priceOptions(const float *spot, const float *strike, const float *years, float *call,
                  float *put, int n) {
#pragma acc parallel loop gang worker vector copyin(spot[0 : n], strike[0 : n], years[0 : n])      \
    copyout(call[0 : n], put[0 : n])
  for (int i = 0; i < n; ++i) {
    Prices prices = priceOption(spot[i], strike[i], years[i]);
    call[i] = prices.call;
    put[i] = prices.put;
  }
}

void sumEachSeries(const float *x, float *y, int n) {
#pragma acc parallel loop gang worker vector copyin(x[0 : n]) copyout(y[0 : n])
  for (int i = 0; i < n; ++i)
    y[i] = sumSeries(x[i]);
}

} // namespace bench::openacc

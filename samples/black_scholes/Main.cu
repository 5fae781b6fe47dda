// Prices European options: three arrays in, two out.
#include "BlackScholes.h"

#include <cstdio>
#include <vector>

int main() {
  const int n = 300'000;
  std::vector<float> spot(n), strike(n), years(n), call(n), put(n);
  for (int i = 0; i < n; ++i) {
    spot[i] = 5 + (i % 251) * 0.1f;
    strike[i] = 5 + (i % 241) * 0.1f;
    years[i] = 0.25f + (i % 37) * 0.25f;
  }

#pragma memcuda launch
  priceOptions<<<(n + 255) / 256, 256>>>(spot.data(), strike.data(), years.data(), call.data(),
                                         put.data(), n);

  int right = 0;
  for (int i = 0; i < n; ++i) {
    Prices expected = priceOption(spot[i], strike[i], years[i]);
    right += std::abs(call[i] - expected.call) < 1e-4f && std::abs(put[i] - expected.put) < 1e-4f;
  }
  std::printf("Priced %d options: %d wrong.\n", n, n - right);
  return right != n;
}

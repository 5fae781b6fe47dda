// Solves the heat equation. The loop in Heat.h has only `launch` directives, yet the plate crosses
// the link just once each way; MEMCUDA_STATS=- shows it.
#include "Heat.h"

#include <cstdio>

int main() {
  const int side = 384, steps = 200;
  const Spots spots(side);
  std::vector<float> plate(side * side), spare(side * side);
  for (int i = 0; i < side * side; ++i)
    plate[i] = spots.at(i % side, i / side);

  const float *result =
      solveHeat(plate.data(), spare.data(), side, steps, [](int step, float residual) {
        std::printf("Step %d changed no cell by more than %.6f.\n", step, residual);
      });

  int wrong = 0;
  float left = spots.shareLeftAfter(steps);
  for (int i = 0; i < side * side; ++i)
    wrong += !(std::abs(result[i] - left * spots.at(i % side, i / side)) < 1e-4f);
  std::printf("Took %d steps on %d cells: %d wrong.\n", steps, side * side, wrong);
  return wrong != 0;
}

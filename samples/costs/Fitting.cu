// The launches that the cost model is fitted to.
#include "ArithmeticKernels.h"
#include "Trial.h"

namespace costs {
namespace {

/// For a kernel that maps `size / divisor` numbers to as many, with one parameter.
template <class T, class Parameter, class Value>
Trial mapping(const char *name, void (*kernel)(const T *, T *, Parameter, int), int divisor,
              Value parameter) {
  return {name, [=](Arrays &arrays, int size) {
            int n = size / divisor;
            return over(n, kernel, arrays.fractions<T>(n), arrays.output<T>(n), parameter, n);
          }};
}

Launch transposing(Arrays &a, int n, void (*kernel)(const float *, float *, int), int rows) {
  int side = sideOf(n);
  return {kernel,
          dim3(side / 32, side / rows),
          dim3(32, 8),
          a.fractions(side * side),
          a.output<float>(side * side),
          side};
}

std::vector<Trial> streamingTrials() {
  return {
      {"fill", [](Arrays &a, int n) { return over(n, fill, a.output<float>(n), 1.f, n); }},
      {"fill_in_warps",
       [](Arrays &a, int n) { return Launch(fill, n / 32, 32, a.output<float>(n), 1.f, n); }},
      mapping("rescale", rescale<float>, 1, 0.5f),
      mapping("rescale_double", rescale<double>, 1, 0.5),
      {"blend",
       [](Arrays &a, int n) {
         return over(n, blend, a.fractions(n), a.fractions(n), a.fractions(n), a.fractions(n),
                     a.output<float>(n), n);
       }},
      {"negate_in_few_blocks",
       [](Arrays &a, int n) { return Launch(negateInRounds, 8, 128, a.fractions(n / 4), n / 4); }},
      {"negate_in_rounds",
       [](Arrays &a, int n) { return over(n / 16, negateInRounds, a.fractions(n), n); }},
      {"particles",
       [](Arrays &a, int n) {
         return over(n / 4, moveParticles, a.zeros<float4>(n / 4), a.zeros<float4>(n / 4), 0.1f,
                     n / 4);
       }},
      {"grey",
       [](Arrays &a, int n) {
         return over(n, toGrey, a.input<unsigned char>(3 * n, scrambled),
                     a.output<unsigned char>(n), n);
       }},
      {"sum_columns",
       [](Arrays &a, int n) {
         return over(n / 32, sumColumns, a.fractions(n), a.output<float>(n / 32), 32, n / 32);
       }},
      {"correlate",
       [](Arrays &a, int n) {
         return over(n / 4, correlate, a.fractions(n / 4 + 64), a.fractions(64),
                     a.output<float>(n / 4), 64, n / 4);
       }},
      {"relax_cube",
       [](Arrays &a, int n) {
         int side = sideOf(n, 3), cells = side * side * side;
         return Launch(relaxCube, dim3(blocksFor(side, 32), side / 4, side), dim3(32, 4),
                       a.fractions<double>(cells + 2 * side * side), a.output<double>(cells), side);
       }},
  };
}

std::vector<Trial> scatteredTrials() {
  return {
      {"transpose", [](Arrays &a, int n) { return transposing(a, n, transpose, 8); }},
      {"sum_rows",
       [](Arrays &a, int n) {
         return over(n / 64, sumRows, a.fractions(n), a.output<float>(n / 64), n / 64, 64);
       }},
      {"gather",
       [](Arrays &a, int n) {
         return over(n / 2, gather, a.fractions(n), a.indices(n / 2, n), a.output<float>(n / 2),
                     n / 2);
       }},
      {"look_up",
       [](Arrays &a, int n) {
         return over(n, gather, a.fractions(512), a.indices(n, 512), a.output<float>(n), n);
       }},
      {"scatter",
       [](Arrays &a, int n) {
         return over(n / 4, scatter, a.fractions(n / 4), a.indices(n / 4, n), a.zeros<float>(n),
                     n / 4);
       }},
      {"binary_search",
       [](Arrays &a, int n) {
         int keys = n / 16;
         return over(keys, findPlaces, a.input<int>(keys, [](int i) { return 3 * i; }), keys,
                     a.indices(keys, 3 * keys), a.output<int>(keys), keys);
       }},
      {"deposit",
       [](Arrays &a, int n) {
         return over(n / 2, deposit, a.indices(n / 2, n / 64), a.fractions(n / 2),
                     a.zeros<float>(n / 64), n / 2);
       }},
      {"count_above",
       [](Arrays &a, int n) {
         return over(n, countAbove, a.fractions(n), 0.5f, a.zeros<int>(1), n);
       }},
  };
}

std::vector<Trial> cooperativeTrials() {
  return {
      {"transpose_in_tiles",
       [](Arrays &a, int n) { return transposing(a, n, transposeInTiles, 32); }},
      {"correlate_in_shared",
       [](Arrays &a, int n) {
         return over(n / 4, correlateInShared, a.fractions(n / 4 + 256), a.fractions(256),
                     a.output<float>(n / 4), 64);
       }},
      {"least",
       [](Arrays &a, int n) {
         return over(n / 2, findLeast, a.fractions(n / 2), a.output<float>(n / 512));
       }},
      {"scan_warps",
       [](Arrays &a, int n) {
         return over(n / 4, scanWarps, a.fractions(n / 4), a.output<float>(n / 4), 4);
       }},
      {"smooth_ring",
       [](Arrays &a, int n) {
         return over(n / 4, smoothRing, a.fractions(n / 4), a.output<float>(n / 4), 16);
       }},
      {"substitute",
       [](Arrays &a, int n) {
         return over(n / 16, substitute, a.indices(n / 16, 8192), a.output<int>(n / 16), 64,
                     n / 16);
       }},
      {"mark_seen",
       [](Arrays &a, int n) {
         return over(n / 4, markSeen, a.indices(n / 4, 1 << 30), a.output<int>(n / 4), 12);
       }},
  };
}

std::vector<Trial> arithmeticTrials() {
  return {
      mapping("logistic", iterateLogistic<float>, 8, 128),
      mapping("logistic_long", iterateLogistic<float>, 1024, 10000),
      mapping("logistic_double", iterateLogistic<double>, 8, 128),
      mapping("swing", swingCoupled<float>, 8, 64),
      mapping("swing_double", swingCoupled<double>, 8, 64),
      mapping("roots", takeRoots<float>, 8, 32),
      mapping("roots_double", takeRoots<double>, 8, 16),
      mapping("waves", addWaves<float>, 8, 16),
      mapping("waves_double", addWaves<double>, 16, 16),
      mapping("tone_map", toneMap<float>, 2, 2.2f),
      mapping("tone_map_double", toneMap<double>, 4, 2.2),
      mapping("formulas", chooseFormula, 8, 16),
      {"mix_bits",
       [](Arrays &a, int n) { return over(n / 4, mixBits, a.output<unsigned>(n / 4), 64, n / 4); }},
      {"modulo",
       [](Arrays &a, int n) {
         return over(n / 8, squareModulo, a.indices(n / 8, 60000), a.output<unsigned>(n / 8), 12,
                     n / 8);
       }},
      {"polar",
       [](Arrays &a, int n) {
         return over(n / 2, toPolar, a.fractions(n / 2), a.fractions(n / 2), a.output<float>(n / 2),
                     a.output<float>(n / 2), n / 2);
       }},
      {"attract",
       [](Arrays &a, int n) {
         int bodies = 2 * sideOf(n);
         return over(bodies, attract, a.fractions(bodies), a.fractions(bodies),
                     a.output<float>(bodies), bodies, bodies);
       }},
      {"smaller_before",
       [](Arrays &a, int n) {
         int count = 8 * sideOf(n);
         return over(count, countSmallerBefore, a.fractions(count), a.output<int>(count), count);
       }},
      {"common_divisor",
       [](Arrays &a, int n) {
         return over(n / 16, findCommonDivisor, a.indices(n / 16, 1 << 30), a.output<int>(n / 16),
                     n / 16);
       }},
      {"hailstones",
       [](Arrays &a, int n) {
         return over(n / 16, followHailstones, a.indices(n / 16, 10000), a.output<int>(n / 16), 500,
                     n / 16);
       }},
      {"digits",
       [](Arrays &a, int n) {
         return over(n / 16, tallyDigits, a.indices(n / 16, 1 << 30), a.output<int>(n / 16), 32,
                     n / 16);
       }},
  };
}

} // namespace

std::vector<Trial> fittingTrials() {
  std::vector<Trial> all;
  for (const std::vector<Trial> &some :
       {streamingTrials(), scatteredTrials(), cooperativeTrials(), arithmeticTrials()})
    all.insert(all.end(), some.begin(), some.end());
  return all;
}

} // namespace costs

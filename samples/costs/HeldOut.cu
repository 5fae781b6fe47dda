// The other samples' kernels, on which the cost model is judged.
#include "../black_scholes/BlackScholes.h"
#include "../breadth_first/BreadthFirst.h"
#include "../convolution/Convolution.h"
#include "../grid_stride_add/GridStrideAdd.h"
#include "../heat/Heat.h"
#include "../histogram/Histogram.h"
#include "../mandelbrot/Mandelbrot.h"
#include "../matrix_product/MatrixProduct.h"
#include "../ray_tracer/HierarchyBuilder.h"
#include "../ray_tracer/RayTracer.h"
#include "../ray_tracer/Scenes.h"
#include "../reduction/Reduction.h"
#include "../series/Series.h"
#include "../sparse_product/SparseProduct.h"
#include "../tiled_product/TiledProduct.h"
#include "../vector_add/VectorAdd.h"
#include "Trial.h"

namespace costs {
namespace {

Launch addingInStrides(Arrays &a, int n) {
  return {addStrided,
          std::min(blocksFor(n, 256), 1024U),
          256,
          a.fractions(n),
          a.fractions(n),
          a.output<float>(n),
          n};
}

Launch pricing(Arrays &a, int size) {
  int n = size / 2;
  return over(n, priceOptions, a.fractions(n), a.fractions(n), a.fractions(n), a.output<float>(n),
              a.output<float>(n), n);
}

Launch convolving(Arrays &a, int size) {
  int side = sideOf(size), n = side * side;
  return {convolve, tiles(side, side), dim3(32, 8), a.fractions(n), a.output<float>(n), side,
          side,     motionBlur()};
}

Launch multiplying(Arrays &a, int size, bool isTiled) {
  int side = 3 * sideOf(size, 3), n = side * side;
  return {isTiled ? multiplyTiled : multiply,
          isTiled ? tileGrid(side, side) : productGrid(side, side),
          isTiled ? tileBlock() : dim3(32, 8),
          a.fractions(n),
          a.fractions(n),
          a.output<float>(n),
          side,
          side};
}

Launch multiplyingSparse(Arrays &a, int size) {
  Graph graph(size / 16);
  int rows = graph.vertices;
  return over(rows, multiplySparse, a.input<int>(rows + 1, [&](int i) { return graph.start[i]; }),
              a.indices(graph.targets.size(), rows), a.fractions(graph.targets.size()),
              a.fractions(rows), a.output<float>(rows), rows);
}

/// A level of the search in which an eighth of the vertices are at the front.
Launch expanding(Arrays &a, int size) {
  Graph graph(size / 16);
  int n = graph.vertices;
  return over(n, expand, a.input<int>(n + 1, [&](int i) { return graph.start[i]; }),
              a.indices(graph.targets.size(), n),
              a.input<int>(n, [](int i) { return scrambled(~i) % 8 == 0 ? 1 : unreached; }), n, 1,
              a.zeros<bool>(1));
}

Launch drawingMandelbrot(Arrays &a, int size) {
  int side = sideOf(size / 4);
  View view = wholeSet(side, side, 256);
  return {countSteps, gridForRows(view, side), dim3(32, 8), a.output<int>(side * side), view, 0,
          side};
}

Launch diffusing(Arrays &a, int size) {
  int side = sideOf(size), n = side * side;
  return {
      diffuse, dim3(blocksFor(side, 64), side / 4), dim3(64, 4), a.fractions(n), a.output<float>(n),
      side};
}

Launch findingChange(Arrays &a, int size) {
  int side = sideOf(size), n = side * side;
  return {
      findLargestChange, dim3(blocksFor(side, 256), 32), 256, a.fractions(n), a.fractions(n), side,
      a.zeros<float>(1)};
}

Launch tracing(Arrays &a, int size) {
  using namespace rays;
  std::vector<Shape> shapes = SceneMaker::make(Detail::Light);
  std::vector<Node> nodes = HierarchyBuilder::build(shapes);
  int side = sideOf(size / 64);
  Shot shot = shotOf(Detail::Light, side, side, 1);
  return {render,
          tilesOf(shot),
          dim3(tileSize, tileSize),
          Hierarchy{a.copyOf(nodes), a.copyOf(shapes)},
          shot,
          a.output<Pixel>(side * side),
          a.output<int>(tileCount(shot))};
}

} // namespace

std::vector<Trial> heldOutTrials() {
  return {
      {"vector_add",
       [](Arrays &a, int n) {
         return over(n, add, a.fractions(n), a.fractions(n), a.output<float>(n), n);
       }},
      {"grid_stride_add", addingInStrides},
      {"black_scholes", pricing},
      {"series",
       [](Arrays &a, int n) {
         return over(n / 8, sumEachSeries, a.fractions(n / 8), a.output<float>(n / 8), n / 8);
       }},
      {"convolution", convolving},
      {"matrix_product", [](Arrays &a, int n) { return multiplying(a, n, false); }},
      {"tiled_product", [](Arrays &a, int n) { return multiplying(a, n, true); }},
      {"histogram",
       [](Arrays &a, int n) {
         return Launch(countValues, histogramBlocks(n), binCount, a.fractions(n),
                       a.zeros<int>(binCount), n);
       }},
      {"reduction",
       [](Arrays &a, int n) {
         return Launch(sumTerms, sumBlocks(n), threadsPerSumBlock, a.indices(n, 4), a.zeros<int>(1),
                       n);
       }},
      {"heat", diffusing},
      {"heat_residual", findingChange},
      {"breadth_first_plant",
       [](Arrays &a, int n) { return over(n, plant, a.output<int>(n), n, 0); }},
      {"breadth_first", expanding},
      {"sparse_product", multiplyingSparse},
      {"mandelbrot", drawingMandelbrot},
      {"ray_tracer", tracing},
  };
}

} // namespace costs

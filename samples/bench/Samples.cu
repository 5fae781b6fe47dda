#include "samples/black_scholes/Variants.h"
#include "samples/convolution/Variants.h"
#include "samples/grid_stride_add/Variants.h"
#include "samples/matrix_product/Variants.h"
#include "samples/series/Variants.h"
#include "samples/sparse_product/Variants.h"
#include "samples/vector_add/Variants.h"

namespace bench {

const std::vector<Sample> &samples() {
  static const std::vector<Sample> all = {
      {"vector_add", vector_add::setUp},
      {"black_scholes", black_scholes::setUp},
      {"series", series::setUp},
      {"grid_stride_add", grid_stride_add::setUp},
      {"convolution", convolution::setUp},
      {"matrix_product", matrix_product::setUp},
      {"sparse_product", sparse_product::setUp},
  };
  return all;
}

Variants setUpLatency(Data &data, int length) { return vector_add::setUpLength(data, length); }

} // namespace bench

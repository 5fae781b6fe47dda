// Half and bfloat16, which reach the compiler as inline PTX.
#include "cpu_check.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

CHECKING_KERNEL(halves) {
  auto bitsOf = [](__half value) { return __half_as_ushort(value); };
  CHECK(bitsOf(__float2half(in(1.f / 3))) == 0x3555 &&
        bitsOf(__float2half_ru(in(1.f / 3))) == 0x3556);
  CHECK(bitsOf(__float2half(in(1e6f))) == 0x7c00 && bitsOf(__float2half_rz(in(1e6f))) == 0x7bff);
  CHECK(bitsOf(__double2half(in(0x1p-24))) == 1 && bitsOf(__int2half_rd(in(-2049))) == 0xe801);

  __half a = in(2.5f);
  __half b = in(-0.75f);
  CHECK(float(a + b) == 1.75f && float(a - b) == 3.25f && float(a * b) == -1.875f);
  CHECK(near(float(a / b), -10.0 / 3, 1e-3) && float(-a) == -2.5f && float(__habs(b)) == 0.75f);
  CHECK(float(__hfma(a, a, b)) == 5.5f && float(__hadd_sat(a, b)) == 1);
  CHECK(float(__hmax(a, b)) == 2.5f && b < a && !(a <= b) && a != b && __hisnan(__half(in(NAN))));
  CHECK(__half2int_rn(a) == 2 && __half2int_ru(a) == 3 && __half2ushort_rz(b) == 0);
  CHECK(float(hfloor(b)) == -1 && near(float(hsqrt(a)), 1.5811, 1e-3));
  CHECK(near(float(hexp(a)), 12.1825, 1e-3) && near(float(hlog(a)), 0.91629, 1e-3));

  __half2 pair = __floats2half2_rn(in(1.5f), in(-2.f));
  float2 result = __half22float2(__hfma2(pair, __halves2half2(a, b), __lowhigh2highlow(pair)));
  CHECK(result.x == 1.75f && result.y == 3);
  __half2 less = __hlt2(pair, __half2half2(b));
  CHECK(__low2float(less) == 0 && __high2float(less) == 1);
  CHECK(__hlt2_mask(pair, __half2half2(b)) == 0xffff0000);
  CHECK(near(__high2float(h2exp(pair)), 0.135335, 1e-3));
}

CHECKING_KERNEL(bfloats) {
  auto bitsOf = [](__nv_bfloat16 value) { return __bfloat16_as_ushort(value); };
  CHECK(bitsOf(__float2bfloat16(in(1.f / 3))) == 0x3eab);
  CHECK(bitsOf(__float2bfloat16_rz(in(1.f / 3))) == 0x3eaa);
  CHECK(bitsOf(__float2bfloat16(in(257.f))) == 0x4380 &&
        bitsOf(__int2bfloat16_ru(in(257))) == 0x4381);

  __nv_bfloat16 a = in(2.5f);
  __nv_bfloat16 b = in(-0.75f);
  CHECK(float(a + b) == 1.75f && float(a - b) == 3.25f && float(a * b) == -1.875f);
  CHECK(near(float(a / b), -10.0 / 3, 1e-2) && b < a && __bfloat162int_rd(b) == -1);
  CHECK(near(float(hexp(a)), 12.1825, 1e-2));
  __nv_bfloat162 pair = __floats2bfloat162_rn(in(1.5f), in(-2.f));
  float2 result = __bfloat1622float2(pair * __halves2bfloat162(a, b) + pair);
  CHECK(result.x == 5.25f && result.y == -0.5f);
}

__global__ void accumulate(__half *single, __half2 *pair, __nv_bfloat16 *wide) {
  atomicAdd(single, __float2half(1));
  atomicAdd(pair, __floats2half2_rn(0.5f, -2));
  atomicAdd(wide, __float2bfloat16(1));
}

__global__ void doubled(const __half2 *in, __half2 *out) { *out = __ldg(in) + __ldcg(in); }

int main() {
  bool allPassed = true;
  RUN_CHECKS(halves);
  RUN_CHECKS(bfloats);
  EXPECT(allPassed);

  // A GPU updates 16 bits through the aligned word around them.
  struct alignas(4) {
    __half single[2];
    __half2 pair;
    __nv_bfloat16 wide[2];
  } sums{};
#pragma memcuda launch
  accumulate<<<25, 8>>>(sums.single, &sums.pair, sums.wide);
  EXPECT(float(sums.single[0]) == 200 && float(sums.wide[0]) == 200);
  EXPECT(float(sums.pair.x) == 100 && float(sums.pair.y) == -400);

  __half2 result;
#pragma memcuda launch
  doubled<<<1, 1>>>(&sums.pair, &result);
  EXPECT(float(result.x) == 200 && float(result.y) == -800);
  return ok();
}

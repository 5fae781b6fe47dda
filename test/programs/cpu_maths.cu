// The maths library, and the intrinsics for floating point.
#include "cpu_check.h"

#include <climits>

#define UNARY(function, x, expected)                                                               \
  CHECK(near(function##f(in(float(x))), expected, 4e-6) && near(function(in(x)), expected, 1e-13))
#define BINARY(function, x, y, expected)                                                           \
  CHECK(near(function##f(in(float(x)), in(float(y))), expected, 4e-6) &&                           \
        near(function(in(x), in(y)), expected, 1e-13))

CHECKING_KERNEL(library) {
  UNARY(sin, 0.625, 0.585097272940462);
  UNARY(cos, 0.625, 0.810963119505218);
  UNARY(tan, 0.625, 0.721484440990904);
  UNARY(asin, 0.625, 0.675131532937032);
  UNARY(acos, 0.625, 0.895664793857865);
  UNARY(atan, 0.625, 0.558599315343562);
  UNARY(sinh, 0.625, 0.666492264456616);
  UNARY(cosh, 0.625, 1.20175369297561);
  UNARY(tanh, 0.625, 0.554599722349382);
  UNARY(asinh, 0.625, 0.590143685781959);
  UNARY(atanh, 0.625, 0.733168534396714);
  UNARY(exp, 0.625, 1.86824595743222);
  UNARY(exp2, 0.625, 1.54221082540794);
  UNARY(exp10, 0.625, 4.21696503428582);
  UNARY(expm1, 0.625, 0.868245957432222);
  UNARY(log, 0.625, -0.470003629245736);
  UNARY(log2, 0.625, -0.678071905112638);
  UNARY(log10, 0.625, -0.204119982655925);
  UNARY(log1p, 0.625, 0.485507815781701);
  UNARY(sqrt, 0.625, 0.790569415042095);
  UNARY(cbrt, 0.625, 0.854987973338348);
  UNARY(erf, 0.625, 0.623240882188418);
  UNARY(erfc, 0.625, 0.376759117811582);
  UNARY(tgamma, 0.625, 1.43451884809056);
  UNARY(lgamma, 0.625, 0.36082949548894);
  UNARY(j0, 0.625, 0.904702223002763);
  UNARY(j1, 0.625, 0.297487552361326);
  UNARY(y0, 0.625, -0.277546966762135);
  UNARY(y1, 0.625, -1.21715010265001);
  UNARY(acosh, 2.5, 1.56679923697241);
  UNARY(rsqrt, 2.5, 0.632455532033676);
  UNARY(rcbrt, 2.5, 0.736806299728077);
  UNARY(sinpi, -1.125, 0.38268343236509);
  UNARY(cospi, 2.625, -0.38268343236509);
  UNARY(erfinv, -0.625, -0.627307347788559);
  UNARY(erfinv, 0x1p-20, 8.45171857312173e-07);
  UNARY(erfcinv, 0x1p-60, 6.25860428995878);
  UNARY(erfcinv, 1.5, -0.47693627620447);
  UNARY(erfcx, 2.5, 0.210806364061144);
  UNARY(erfcx, 26.0, 0.0216835848505629);
  UNARY(normcdf, -2.5, 0.00620966532577614);
  UNARY(normcdfinv, 0.875, 1.15034938037601);
  UNARY(cyl_bessel_i0, 2.5, 3.28983914405012);
  UNARY(cyl_bessel_i1, -2.5, -2.5167162452887);
  BINARY(pow, 2.5, 1.25, 3.14358357420734);
  BINARY(atan2, -1.5, -2.5, -2.60117315331921);
  BINARY(hypot, 3.0, 4.0, 5);
  BINARY(rhypot, 3.0, 4.0, 0.2);
  BINARY(fmod, -7.5, 2.0, -1.5);
  BINARY(remainder, 7.5, 2.0, -0.5);
  BINARY(fdim, 7.5, 2.0, 5.5);
  BINARY(copysign, 7.5, -2.0, -7.5);
}

CHECKING_KERNEL(severalValues) {
  float sine, cosine, whole;
  sincosf(in(0.5f), &sine, &cosine);
  CHECK(near(sine, 0.479425539, 1e-6) && near(cosine, 0.877582562, 1e-6));
  __sincosf(in(0.5f), &sine, &cosine);
  CHECK(near(sine, 0.479425539, 1e-5) && near(cosine, 0.877582562, 1e-5));
  sincospif(in(1.5f), &sine, &cosine);
  CHECK(sine == -1 && cosine == 0);
  CHECK(modff(in(-2.25f), &whole) == -0.25f && whole == -2);
  int exponent, quotient;
  CHECK(frexp(in(48.0), &exponent) == 0.75 && exponent == 6);
  CHECK(remquof(in(11.f), in(2.f), &quotient) == -1 && quotient % 8 == 6);
  CHECK(ldexpf(in(3.f), in(4)) == 48 && scalbn(in(3.0), in(-1)) == 1.5);
  CHECK(ilogbf(in(48.f)) == 5 && ilogb(in(0.0)) == INT_MIN && logb(in(0.3)) == -2);
  CHECK(near(norm3df(in(2.f), 3, 6), 7, 1e-6) && near(rnorm4d(in(1.0), 2, 2, 4), 0.2, 1e-14));
  float vector[] = {in(2.f), 3, 6};
  CHECK(near(normf(3, vector), 7, 1e-6) && near(rnormf(3, vector), 1.0 / 7, 1e-6));
  CHECK(near(jn(in(2), 2.5), 0.446059058439617, 1e-11) &&
        near(ynf(in(2), 2.5f), -0.381335849, 1e-5));
  CHECK(near(std::pow(in(1.5f), in(3)), 3.375, 1e-6));
}

CHECKING_KERNEL(fastAndSpecial) {
  CHECK(near(__expf(in(1.f)), 2.71828183, 1e-5) && near(__exp10f(in(2.f)), 100, 1e-5));
  CHECK(near(__logf(in(8.f)), 2.07944154, 1e-5) && near(__log2f(in(8.f)), 3, 1e-5));
  CHECK(near(__powf(in(2.f), 5), 32, 1e-5) && near(__fdividef(in(1.f), in(4.f)), 0.25, 1e-6));
  CHECK(near(__sinf(in(1.f)), 0.841470985, 1e-5) && near(__tanf(in(1.f)), 1.55740772, 1e-5));
  CHECK(__saturatef(in(1.5f)) == 1 && __saturatef(in(-1.f)) == 0 && __saturatef(in(NAN)) == 0);
  CHECK(fminf(in(NAN), in(2.f)) == 2 && fmax(in(1.0), in(double(NAN))) == 1);
  CHECK(isnan(in(NAN)) && !isnan(in(1.0)) && isinf(in(-INFINITY)) && !isfinite(in(INFINITY)));
  CHECK(signbit(in(-0.f)) && !signbit(in(0.0)) && isnan(nanf("")));
  CHECK(isinf(erfinvf(in(1.f))) && isnan(erfinv(in(1.5))) && erfinv(in(0.0)) == 0);
  CHECK(sinpi(in(3.0)) == 0 && cospif(in(1e9f)) == 1);
  CHECK(nextafterf(in(1.f), 2) == 1 + 0x1p-23f);
  CHECK(fmaf(in(1 + 0x1p-12f), in(1 + 0x1p-12f), in(-1.f)) == 0x1p-11f + 0x1p-24f);
}

CHECKING_KERNEL(rounding) {
  CHECK(floorf(in(-2.5f)) == -3 && ceil(in(-2.5)) == -2 && truncf(in(-2.5f)) == -2);
  CHECK(rintf(in(2.5f)) == 2 && nearbyint(in(3.5)) == 4 && roundf(in(-2.5f)) == -3);
  CHECK(lrintf(in(2.5f)) == 2 && llround(in(2.5)) == 3 && llrint(in(1e30)) == LLONG_MAX);

  float tiny = in(0x1p-30f);
  CHECK(__fadd_rn(1, tiny) == 1 && __fadd_ru(1, tiny) == 1 + 0x1p-23f);
  CHECK(__fsub_rz(1, tiny) == 1 - 0x1p-24f && __fsub_rd(-1, tiny) == -1 - 0x1p-23f);
  CHECK(__fmul_rz(in(3e38f), 2) == 0x1.fffffep127f && __fmaf_ru(tiny, tiny, 1) == 1 + 0x1p-23f);
  CHECK(__fdiv_rd(in(1.f), 3) == 0x1.555554p-2f && __frcp_ru(in(3.f)) == 0x1.555556p-2f);
  CHECK(__fsqrt_ru(in(2.f)) == 0x1.6a09e8p0f && __frsqrt_rn(in(2.f)) == 0x1.6a09e6p-1f);
  CHECK(__dadd_ru(in(1.0), 1e-30) == 1 + 0x1p-52 && __ddiv_ru(in(1.0), 3) == 0x1.5555555555556p-2);
  CHECK(in(1.f) + tiny == 1);

  CHECK(__float2int_rn(in(2.5f)) == 2 && __float2int_ru(in(2.1f)) == 3);
  CHECK(__float2int_rd(in(-2.1f)) == -3 && __double2int_rz(in(-2.9)) == -2);
  CHECK(__float2uint_rn(in(-3.f)) == 0 && __double2ull_ru(in(1e19)) == 10000000000000000000ULL);
  CHECK(__int2float_rz(in(INT_MAX)) == 0x1.fffffep30f && __int2float_rn(in(INT_MAX)) == 0x1p31f);
  CHECK(__int2float_rd(in(-16777217)) == -16777218.f && __uint2float_rd(in(~0U)) == 0x1.fffffep31f);
  CHECK(__ull2double_rz(in(~0ULL)) == 0x1.fffffffffffffp63 && __ll2float_ru(in(1LL)) == 1);
  CHECK(__double2float_ru(in(1e-60)) == 0x1p-149f &&
        __double2float_rd(in(1e60)) == 0x1.fffffep127f);
}

int main() {
  bool allPassed = true;
  RUN_CHECKS(library);
  RUN_CHECKS(severalValues);
  RUN_CHECKS(fastAndSpecial);
  RUN_CHECKS(rounding);
  EXPECT(allPassed);
  return ok();
}

// Integer results must be the GPU's, also where C++ leaves them undefined.
#include "cpu_check.h"

#include <climits>

CHECKING_KERNEL(edges) {
  CHECK(int(in(3e9f)) == INT_MAX && int(in(-3e9)) == INT_MIN && int(in(-2.9f)) == -2);
  CHECK(unsigned(in(-1.f)) == 0 && unsigned(in(5e9f)) == UINT_MAX);
  CHECK(static_cast<long long>(in(1e30f)) == LLONG_MAX);
  CHECK(int(in(NAN)) == 0 && int(in(double(NAN))) == INT_MIN);
  CHECK(static_cast<long long>(in(NAN)) == LLONG_MIN);
  CHECK(in(1U) << in(32) == 0 && in(~0U) >> in(40) == 0 && in(-8) >> in(33) == -1);
  CHECK(in(1ULL) << in(64) == 0 && in(1ULL) << in(63) == 0x8000000000000000);
  CHECK(in(in(INT_MAX) + in(1)) == INT_MIN && in(in(65536) * in(65537)) == 65536);
  CHECK(in(-7) / in(2) == -3 && in(-7) % in(2) == -1 && in(7) / in(-1) == -7);
  CHECK(in(in(INT_MIN) / in(-1)) == INT_MIN && in(in(INT_MIN) % in(-1)) == 0);
  // The quotients are unspecified, but the kernel goes on.
  CHECK(((in(5) / in(0) ^ in(5ULL) % in(0ULL)) & in(0)) == 0);
}

CHECKING_KERNEL(bits) {
  CHECK(__popc(in(0xf0f1U)) == 9 && __popcll(in(~0ULL)) == 64);
  CHECK(__clz(in(0)) == 32 && __clz(in(255)) == 24 && __clzll(in(1LL)) == 63);
  CHECK(__ffs(in(0)) == 0 && __ffs(in(8)) == 4 && __ffsll(in(1LL << 40)) == 41);
  CHECK(__brev(in(6U)) == 0x60000000 && __brevll(in(1ULL)) == 1ULL << 63);
  CHECK(__byte_perm(in(0x33221100U), in(0x77665544U), in(0x4270U)) == 0x44227700);
  CHECK(__mulhi(in(-2), in(3)) == -1 && __umulhi(in(~0U), in(3U)) == 2);
  CHECK(__mul64hi(in(-2LL), in(3LL)) == -1 && __umul64hi(in(~0ULL), in(~0ULL)) == ~1ULL);
  CHECK(__sad(in(-3), in(4), 10) == 17 && __usad(in(3U), in(~0U), 1) == 0xfffffffd);
  CHECK(__hadd(in(INT_MAX), in(INT_MAX - 1)) == INT_MAX - 1 && __rhadd(in(-3), in(0)) == -1);
  CHECK(__uhadd(in(~0U), in(~1U)) == ~1U && __urhadd(in(~0U), in(~1U)) == ~0U);
  CHECK(__funnelshift_l(in(0x80000000U), 1, in(33)) == 3 &&
        __funnelshift_r(2, in(1U), 1) == 0x80000001);
  CHECK(__funnelshift_lc(in(5U), 7, in(40)) == 5 && __funnelshift_rc(in(5U), 7, in(40)) == 7);
  CHECK(__float_as_int(in(1.f)) == 0x3f800000 && __longlong_as_double(in(1LL << 62)) == 2);
  CHECK(__double2hiint(in(1.0)) == 0x3ff00000 && __double2loint(in(1 + 0x1p-52)) == 1);
  CHECK(__hiloint2double(in(0x3ff00000), in(1)) == 1 + 0x1p-52);
}

CHECKING_KERNEL(packed) {
  CHECK(__dp4a(in(0x01ff0203), in(0x04050607), 100) == 132);
  CHECK(__dp4a(in(0x01ff0203U), in(0x04050607U), 100U) == 1412);
  CHECK(__dp2a_lo(in(0x00020003), in(0x040506ff), 1) == 10);
  CHECK(__dp2a_hi(in(0x00020003), in(0x040506ff), 1) == 24);
  CHECK(__vadd4(in(0x01ff7f80U), 0x01010101) == 0x02008081);
  CHECK(__vaddus4(in(0x01ff7f80U), 0x01010101) == 0x02ff8081);
  CHECK(__vaddss4(in(0x01ff7f80U), 0x010101ff) == 0x02007f80);
  CHECK(__vsubus2(in(0x00010005U), 0x00020002) == 3 && __vmaxs2(in(0xffff0005U), 2) == 5);
  CHECK(__vsadu4(in(0x01ff0010U), 0x02000001) == 271);
  CHECK(__vavgu4(in(0x01ff0000U), 0x02ff0100) == 0x02ff0100);
  CHECK(__vcmpgts4(in(0x01ff0200U), 0) == 0xff00ff00);
}

CHECKING_KERNEL(assembly) {
  unsigned value = in(20U);
  asm("{ .reg .u32 twice; shl.b32 twice, %0, 1; mad.lo.u32 %0, twice, %1, 2; }"
      : "+r"(value)
      : "n"(3));
  CHECK(value == 122);
  unsigned low, high;
  asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(in(0x500000007ULL)));
  CHECK(low == 7 && high == 5);
  int smaller;
  asm("{ .reg .pred p; setp.lt.s32 p, %1, %2; selp.s32 %0, %1, %2, p; }"
      : "=r"(smaller)
      : "r"(in(-4)), "r"(in(3)));
  CHECK(smaller == -4);
}

int main() {
  bool allPassed = true;
  RUN_CHECKS(edges);
  RUN_CHECKS(bits);
  RUN_CHECKS(packed);
  RUN_CHECKS(assembly);
  EXPECT(allPassed);
  return ok();
}

#include "runtime/check/Instruction.h"

#include <gtest/gtest.h>

#include <vector>

namespace memcuda::check {
namespace {

unsigned overwritten(const std::vector<uint8_t> &code) { return bytesOverwritten(code.data()); }

TEST(Instruction, StoresHaveTheirWidth) {
  EXPECT_EQ(overwritten({0x88, 0x07}), 1U);                          // mov %al, (%rdi)
  EXPECT_EQ(overwritten({0x66, 0x89, 0x07}), 2U);                    // mov %ax, (%rdi)
  EXPECT_EQ(overwritten({0x41, 0xC7, 0x00, 1, 0, 0, 0}), 4U);        // movl $1, (%r8)
  EXPECT_EQ(overwritten({0xF3, 0x48, 0xAB}), 8U);                    // rep stosq
  EXPECT_EQ(overwritten({0x83, 0x64, 0x24, 0x08, 0x00}), 4U);        // andl $0, 8(%rsp)
  EXPECT_EQ(overwritten({0xF3, 0x0F, 0x11, 0x07}), 4U);              // movss %xmm0, (%rdi)
  EXPECT_EQ(overwritten({0xC5, 0xFB, 0x11, 0x07}), 8U);              // vmovsd %xmm0, (%rdi)
  EXPECT_EQ(overwritten({0x0F, 0x29, 0x07}), 16U);                   // movaps %xmm0, (%rdi)
  EXPECT_EQ(overwritten({0xC4, 0xC1, 0x7E, 0x7F, 0x00}), 32U);       // vmovdqu %ymm0, (%r8)
  EXPECT_EQ(overwritten({0x62, 0xE1, 0xFE, 0x48, 0x7F, 0x07}), 64U); // vmovdqu64 %zmm16, (%rdi)
}

TEST(Instruction, LoadsAndUpdatesOverwriteNothing) {
  EXPECT_EQ(overwritten({0x8B, 0x07}), 0U);                   // mov (%rdi), %eax
  EXPECT_EQ(overwritten({0x83, 0x07, 0x01}), 0U);             // addl $1, (%rdi)
  EXPECT_EQ(overwritten({0x83, 0x64, 0x24, 0x00, 0x07}), 0U); // andl $7, 0(%rsp)
  EXPECT_EQ(overwritten({0xF0, 0x0F, 0xB1, 0x17}), 0U);       // lock cmpxchg %edx, (%rdi)
  EXPECT_EQ(overwritten({0xF3, 0x0F, 0x7E, 0x07}), 0U);       // movq (%rdi), %xmm0
  EXPECT_EQ(overwritten({0xC5, 0xFC, 0x58, 0x07}), 0U);       // vaddps (%rdi), %ymm0, %ymm0
  EXPECT_EQ(overwritten({0xDB, 0x2F}), 0U);                   // fldt (%rdi)
}

} // namespace
} // namespace memcuda::check

// What the compiler finds out about a kernel's pointers and about its blocks' independence.
#include "test/unit/footprint/Launch.h"

#include <gmock/gmock.h>

namespace memcuda::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

Launch withBody(const std::string &body, const std::string &before = "") {
  return {before + "__global__ void kernel(int *a, int *b, int **rows, int n) {\n" +
              "int i = threadIdx.x;\n" + body + "}",
          {1, 1, 1},
          {32, 1, 1},
          {8}};
}

bool areOneFamily(const Launch &launch) {
  return launch.table.pointers[0].family == launch.table.pointers[1].family;
}

TEST(Pointers, AreIndependentUnlessTheKernelRelatesThem) {
  Launch plain = withBody("if (a) a[i] = b[i];");
  EXPECT_FALSE(areOneFamily(plain));
  EXPECT_FALSE(plain.table.pointers[0].escapes);
  EXPECT_EQ(plain.table.pointers[0].alignment, 1U);
  EXPECT_TRUE(areOneFamily(withBody("if (a != b) a[i] = b[i];")));
  EXPECT_TRUE(areOneFamily(withBody("if (i < b - a) a[i] = 0;")));
  EXPECT_TRUE(areOneFamily(withBody("sort(a, b);", "__device__ void sort(int *, int *);")));
}

TEST(Pointers, KeepTheAlignmentThatTheKernelLooksAt) {
  Launch launch = withBody("if ((size_t)a % 64 == 0) a[i] = 0;");
  EXPECT_EQ(launch.table.pointers[0].alignment, 64U);
  EXPECT_FALSE(launch.table.pointers[0].escapes);
  EXPECT_EQ(withBody("((int *)(((size_t)a + 63) & ~63ul))[i] = 0;").whole(), "a: writes [0, 32)");
}

TEST(Pointers, EscapeWhereAMovedCopyWouldShow) {
  for (const char *body : {"rows[i] = a + i;", "b[i] = (size_t)a;", "b[i] = (size_t)a % 48;",
                           "b[i] = rows[i] == a;", "b[i] = rows[i] - a;"})
    EXPECT_TRUE(withBody(body).table.pointers[0].escapes) << body;
}

TEST(Pointers, LoadedFromMemoryAreIndirect) {
  EXPECT_EQ(withBody("rows[i][n] = 0;").whole(), "rows: reads [0, 64) indirect");
}

TEST(Pointers, AreChosenAmong) {
  EXPECT_EQ(withBody("(i < n ? a : b)[i] = 0;").whole(), "a: writes [0, 8); b: writes [8, 32)");
  EXPECT_EQ(withBody("int *p = a + i; *(i < n ? p : b + (p - a)) = 0;").whole(),
            "a: writes [0, 8); b: writes [8, 32)");
}

TEST(Pointers, AreNeverLostOnTheWay) {
  for (const char *body :
       {"__shared__ int *p; if (i == 0) p = a; __syncthreads(); p[i] = 0;",
        "__shared__ size_t p; if (i == 0) p = (size_t)a; __syncthreads(); *(int *)(p + 4) = 0;",
        "int *all[40]; for (int k = 0; k < 40; ++k) all[k] = a + k * k; *all[i] = 0;",
        R"(struct Handle { int *p; };
           __shared__ Handle first[32], second[32];
           first[i].p = a; second[0].p = b; __syncthreads();
           second[i] = first[n]; __syncthreads();
           *second[n].p = 0;)",
        R"(size_t p;
           asm("cvta.to.global.u64 %0, %1;" : "=l"(p) : "l"(a));
           asm volatile("st.global.u32 [%0], 0;" :: "l"(p));)",
        "*(i < n ? a : (int *)((size_t)a ^ (b[i] * 4l))) = 0;", "fill(a);", "count(a, n);"})
    EXPECT_THAT(withBody(body, R"(__device__ void fill(int *);
      __device__ void count(int *p, int n) { if (n > 0) { count(p + 1, n - 1); *p = n; } })")
                    .whole(),
                ContainsRegex("^a:[^;]* (unbounded|indirect)"))
        << body;
}

TEST(Pointers, InPlainAssemblyAreFollowed) {
  EXPECT_EQ(withBody(R"(asm volatile("st.global.cs.u32 [%0], 0;" :: "l"(a + i));)").whole(),
            "a: writes [0, 32)");
}

TEST(Writes, AreUnsureWhereAThreadMayEndUnseen) {
  const char *helper = R"(__device__ void check(int n) {
    if (n > 3) check(n / 2);
    if (n == 2) asm volatile("exit;");
  })";
  EXPECT_EQ(withBody("check(i); a[i] = 0;", helper).whole(), "a: about may write [0, 32)");
  EXPECT_EQ(withBody("if (b[0]) __builtin_trap(); a[i] = 0;").whole(),
            "a: writes [0, 32); b: reads [0, 1)");
}

TEST(Variables, MayAllChangeInCodeThatIsNotSeen) {
  const char *before = "__device__ int total; __constant__ int size; __device__ void elsewhere();";
  EXPECT_THAT(withBody("a[i] = size;", before).table.usedVariables, testing::SizeIs(1));
  Launch launch = withBody("elsewhere();", before);
  EXPECT_THAT(launch.table.usedVariables, testing::SizeIs(2));
  EXPECT_THAT(launch.table.writtenVariables, testing::SizeIs(1));
}

TEST(Blocks, DependOnEachOtherThroughOrderedMemory) {
  auto obstacle = [](const char *body) { return withBody(body).table.chunkObstacle.what; };
  EXPECT_EQ(obstacle("__nvvm_atom_add_gen_i(a, b[i]);"), "");
  EXPECT_EQ(obstacle("__shared__ int next; a[i] = __nvvm_atom_add_gen_i(&next, 1);"), "");
  EXPECT_THAT(obstacle("b[i] = __nvvm_atom_add_gen_i(a, 1);"), HasSubstr("result of an atomic"));
  EXPECT_THAT(obstacle("while (*(volatile int *)a == 0);"), HasSubstr("volatile"));
  EXPECT_THAT(obstacle("a[i] = 0; __nvvm_membar_gl();"), HasSubstr("fence"));
}

} // namespace
} // namespace memcuda::test

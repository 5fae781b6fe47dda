// The IR that the plugin gives. Any twin that is not named here fails the test.
// FLAGS: -nocudainc
// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's own names.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
// NOLINTEND(bugprone-reserved-identifier)
#include <__clang_cuda_builtin_vars.h>

extern "C" {

__device__ __attribute__((noinline)) unsigned row() { return blockIdx.y; }
__device__ __attribute__((noinline)) unsigned lane() { return threadIdx.x; }
__global__ void helpers(unsigned *out) { out[row()] = gridDim.z + lane(); }

// These might see the hardware's grid, so they get no twin.
__device__ unsigned tree(unsigned n) { return n < 2 ? blockIdx.x : tree(n - 1) ^ 3 * tree(n - 2); }
__device__ unsigned elsewhere();
__global__ void recursive(unsigned *out) { *out = tree(*out); }
__global__ void external(unsigned *out) { *out = elsewhere(); }
__global__ void indirect(unsigned *out, unsigned (*function)()) { *out = function(); }
__global__ void assembly(unsigned *out) { asm("mov.u32 %0, %%ctaid.x;" : "=r"(*out)); }
}

// The original is unchanged.
// CHECK-LABEL: define {{.*}} @helpers(
// CHECK-DAG: call {{.*}} @row()
// CHECK-DAG: call {{.*}} @llvm.nvvm.read.ptx.sreg.nctaid.z()

// CHECK-LABEL: define {{.*}} ptx_kernel void @helpers_memcuda_twin(
// CHECK-SAME: ptr byval([32 x i8]) align 8 %blocks)
// CHECK: [[HARDWARE_X:%.*]] = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
// CHECK: [[HARDWARE_Y:%.*]] = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
// CHECK-NEXT: getelementptr inbounds i8, ptr %blocks, i64 4
// CHECK-NEXT: [[ORIGIN_Y:%.*]] = load i32
// CHECK-NEXT: [[BOX_Y:%.*]] = add i32 [[ORIGIN_Y]], [[HARDWARE_Y]]
// CHECK: getelementptr inbounds i8, ptr %blocks, i64 20
// CHECK-NEXT: [[GRID_Z:%.*]] = load i32
// CHECK-NEXT: getelementptr inbounds i8, ptr %blocks, i64 24
// CHECK-NEXT: [[LIST:%.*]] = load ptr
// CHECK-NEXT: icmp ne ptr [[LIST]], null

// CHECK: [[POSITION:%.*]] = zext i32 [[HARDWARE_X]] to i64
// CHECK: [[ENTRY:%.*]] = getelementptr inbounds [3 x i32], {{.*}}, i64 [[POSITION]]
// CHECK: getelementptr inbounds i8, ptr addrspace(1) [[ENTRY]], i64 4
// CHECK-NEXT: [[LIST_Y:%.*]] = load i32
// CHECK: [[Y:%.*]] = phi i32 [ [[BOX_Y]], %entry ], [ [[LIST_Y]],

// The helper that reads the grid is inlined, and the other is not.
// CHECK-NOT: ctaid
// CHECK-DAG: [[LANE:%.*]] = {{.*}}call {{.*}} @lane()
// CHECK-DAG: add {{.*}}i32 [[LANE]], [[GRID_Z]]
// CHECK-DAG: zext {{.*}}i32 [[Y]] to i64
// CHECK-NOT: ctaid
// CHECK: ret void

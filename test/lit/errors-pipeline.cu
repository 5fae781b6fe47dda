// What a pipeline's loop may not contain.
// RUN: not %memcuda --memcuda-emit %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=error:

__global__ void k(int *) {}

void betweenActors(int *p, int n) {
#pragma memcuda pipeline buffer(p[0 : n])
  for (int frame = 0; frame < n; ++frame) {
    int twice = 2 * frame;
    // CHECK: :[[@LINE+1]]:5: error: between the actors of a pipeline there can only be declarations
    p[0] = twice;
    // CHECK: :[[@LINE+1]]:5: error: a launch in a pipeline needs '#pragma memcuda launch'
    k<<<1, 1>>>(p);
    // CHECK: :[[@LINE+1]]:5: error: between the actors of a pipeline there can only be declarations
    if (frame > 0) {
#pragma memcuda launch
      k<<<1, 1>>>(p);
    }
  }
}

void misplaced(int *p, int n) {
// CHECK: :[[@LINE+1]]:{{.*}} error: '#pragma memcuda stage' must stand directly in the loop of a
#pragma memcuda stage out(p[0 : 1])
  p[0] = 1;
// CHECK: :[[@LINE+1]]:{{.*}} error: '#pragma memcuda pipeline' must be followed by a 'for' loop
#pragma memcuda pipeline
  while (n > 0)
    --n;
#pragma memcuda pipeline
  for (int frame = 0; frame < n; ++frame) {
#pragma memcuda stage
    {
// CHECK: :[[@LINE+1]]:{{.*}} error: '#pragma memcuda stage' must stand directly in the loop of a
#pragma memcuda stage
      p[0] = 1;
    }
  }
}

void leaving(int n) {
#pragma memcuda pipeline
  for (int frame = 0;; ++frame) {
#pragma memcuda stage
    {
      if (frame == n)
        break;
      if (frame == 1)
        continue;
      if (frame == 2)
        // CHECK: :[[@LINE+1]]:9: error: 'return' cannot leave a stage
        return;
    }
#pragma memcuda stage
    {
      for (int i = 0; i < [&] { return n; }(); ++i)
        if (i == frame)
          break;
      if (frame == 3)
        // CHECK: :[[@LINE+1]]:9: error: 'break' can only leave a stage that is the pipeline's
        break;
      if (frame == 4)
        // CHECK: :[[@LINE+1]]:9: error: 'continue' can only leave a stage that is the
        continue;
      // CHECK: :[[@LINE+1]]:7: error: 'goto' cannot leave a stage
      goto out;
    }
  }
out:;
}

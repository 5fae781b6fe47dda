// Runs a command where there is a real GPU, and elsewhere exits as a skipped test does.
#include "test/gpu/RealGpu.h"

#include <unistd.h>

#include <cstdio>

int main(int count, char **words) {
  constexpr int skipped = 77;
  if (count < 2) {
    std::fputs("usage: needs_gpu COMMAND [ARGUMENT...]\n", stderr);
    return 2;
  }
  if (!hasRealGpu()) {
    std::puts("Skipped: this needs an NVIDIA GPU and its driver.");
    return skipped;
  }
  execvp(words[1], words + 1);
  std::perror(words[1]);
  return 1;
}

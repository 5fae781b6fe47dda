// The directives in a file that is not CUDA.
#include "data_plain.h"

#include <cstring>

int *startInPlainFile(int count) {
#pragma memcuda pinned
  int *values = new int[count]();
#pragma memcuda map keep(values)
  return values;
}

int finishInPlainFile(int *values, int count, void (*step)(int *, int)) {
#pragma memcuda data keep(values[0 : count])
  {
    step(values, count);
    std::memset(values, 0, sizeof *values);
    step(values, count);
  }
#pragma memcuda unmap(values)
  int ends = 10 * values[0] + values[count - 1];
  delete[] values;
  return ends;
}

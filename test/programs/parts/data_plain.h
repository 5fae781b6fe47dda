#pragma once

/// Maps `count` zeros.
int *startInPlainFile(int count);
/// Takes two steps, and clears the first element between them. Frees the array, and returns its
/// first and last elements as two digits.
int finishInPlainFile(int *values, int count, void (*step)(int *, int));

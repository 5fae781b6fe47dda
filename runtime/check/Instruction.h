// As much of x86-64's encoding as it takes to judge a fault.
#pragma once

#include <cstdint>

namespace memcuda::check {

/// If the instruction overwrites its memory operand without reading it, at least as many bytes as
/// it stores. Otherwise 0.
unsigned bytesOverwritten(const uint8_t *instruction);

/// `movs` reads one operand and overwrites the other, which `rdi` points at.
bool isStringMove(const uint8_t *instruction);

inline bool isSystemCall(const uint8_t *instruction) {
  return instruction[0] == 0x0F && instruction[1] == 0x05;
}

} // namespace memcuda::check

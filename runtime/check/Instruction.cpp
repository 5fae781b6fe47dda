#include "runtime/check/Instruction.h"

#include <algorithm>
#include <initializer_list>

namespace memcuda::check {
namespace {

enum class OpcodeMap { OneByte, Escape0F, Escape0F38, Escape0F3A };
/// In the order in which VEX and EVEX number them.
enum class Prefix { None, Size66, RepeatF3, RepeatF2 };

struct Decoded {
  OpcodeMap map = OpcodeMap::OneByte;
  Prefix prefix = Prefix::None;
  bool wide = false;
  unsigned vectorBytes = 16;
  /// The ModRM byte follows it.
  const uint8_t *opcode = nullptr;

  bool isAny(std::initializer_list<int> opcodes) const {
    return std::ranges::count(opcodes, *opcode) > 0;
  }
  /// The part of ModRM that selects the operation within a group.
  unsigned extension() const { return (opcode[1] >> 3) & 7; }
};

Decoded decode(const uint8_t *at) {
  Decoded result = {.opcode = at};
  for (; result.isAny({0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF0, 0xF2, 0xF3}) ||
         (*at & 0xF0) == 0x40;
       result.opcode = ++at) {
    result.wide = (*at & 0xF8) == 0x48;
    if (*at == 0x66 && result.prefix == Prefix::None)
      result.prefix = Prefix::Size66;
    else if (*at == 0xF2 || *at == 0xF3)
      result.prefix = *at == 0xF2 ? Prefix::RepeatF2 : Prefix::RepeatF3;
  }
  auto lengthBit = [](uint8_t byte) { return (byte & 4) != 0 ? 32U : 16U; };
  switch (*at) {
  case 0xC5: // The short VEX.
    return {OpcodeMap::Escape0F, Prefix(at[1] & 3), false, lengthBit(at[1]), at + 2};
  case 0xC4: // The long VEX.
    return {OpcodeMap(at[1] & 3), Prefix(at[2] & 3), at[2] >= 0x80, lengthBit(at[2]), at + 3};
  case 0x62: // EVEX.
    return {OpcodeMap(at[1] & 3), Prefix(at[2] & 3), at[2] >= 0x80, 16U << ((at[3] >> 5) & 3),
            at + 4};
  case 0x0F:
    result.map = at[1] == 0x38   ? OpcodeMap::Escape0F38
                 : at[1] == 0x3A ? OpcodeMap::Escape0F3A
                                 : OpcodeMap::Escape0F;
    result.opcode = at + (result.map == OpcodeMap::Escape0F ? 1 : 2);
    return result;
  default:
    return result;
  }
}

unsigned integerStore(const Decoded &code) {
  // mov, movs and stos. The opcode's low bit tells a byte from a full operand.
  if (code.isAny({0x88, 0xA2, 0xA4, 0xAA, 0xC6}))
    return 1;
  if (code.isAny({0x89, 0xA3, 0xA5, 0xAB, 0xC7}))
    return code.wide ? 8 : code.prefix == Prefix::Size66 ? 2 : 4;
  // push and call.
  if ((*code.opcode & 0xF8) == 0x50 || code.isAny({0x68, 0x6A, 0xE8}))
    return 8;
  // `and $0` and `or $-1` are how compact code stores those values.
  if (*code.opcode == 0x83 && (code.extension() == 1 || code.extension() == 4)) {
    unsigned mode = code.opcode[1] >> 6;
    bool hasIndex = (code.opcode[1] & 7) == 4;
    bool hasNoBase = mode == 0 && (code.opcode[hasIndex ? 2 : 1] & 7) == 5;
    unsigned displacement = mode == 2 || hasNoBase ? 4 : mode;
    uint8_t immediate = code.opcode[2 + (hasIndex ? 1 : 0) + displacement];
    return immediate == (code.extension() == 1 ? 0xFF : 0) ? (code.wide ? 8 : 4) : 0;
  }
  // The x87's stores, of up to a padded long double.
  bool storesFloat = code.extension() != 0 && code.extension() != 4 && code.extension() != 5;
  return code.isAny({0xD9, 0xDB, 0xDD, 0xDF}) && storesFloat ? 16 : 0;
}

unsigned escapedStore(const Decoded &code) {
  if ((*code.opcode & 0xF0) == 0x90) // setcc.
    return 1;
  if (code.isAny({0x11, 0x2B})) // movups and movntps, or their scalar forms.
    return code.prefix == Prefix::RepeatF3   ? 4
           : code.prefix == Prefix::RepeatF2 ? 8
                                             : code.vectorBytes;
  if (code.isAny({0x29, 0x7F, 0xE7})) // movaps, movdqa and movntdq.
    return code.vectorBytes;
  if (code.isAny({0x13, 0x17, 0xD6})) // movlps, movhps and movq.
    return 8;
  // movnti and movd.
  if (*code.opcode == 0xC3 || (*code.opcode == 0x7E && code.prefix != Prefix::RepeatF3))
    return code.wide ? 8 : 4;
  return 0;
}

} // namespace

unsigned bytesOverwritten(const uint8_t *instruction) {
  Decoded code = decode(instruction);
  switch (code.map) {
  case OpcodeMap::OneByte:
    return integerStore(code);
  case OpcodeMap::Escape0F:
    return escapedStore(code);
  case OpcodeMap::Escape0F38: {
    // Masked, compressing, scattering and narrowing stores, and movbe.
    bool narrows = code.prefix == Prefix::RepeatF3 && *code.opcode >= 0x10 &&
                   *code.opcode <= 0x35 && (*code.opcode & 0x0F) <= 5;
    bool stores = code.isAny({0x2E, 0x2F, 0x63, 0x8A, 0x8B, 0x8E, 0xA0, 0xA1, 0xA2, 0xA3}) ||
                  (*code.opcode == 0xF1 && code.prefix != Prefix::RepeatF2);
    return narrows || stores ? code.vectorBytes : 0;
  }
  case OpcodeMap::Escape0F3A:
    // Extractions of an element or of a part of a vector, and conversion to half.
    if (code.isAny({0x14, 0x15, 0x16, 0x17}))
      return code.wide ? 8 : 4;
    return code.isAny({0x19, 0x1B, 0x1D, 0x39, 0x3B}) ? code.vectorBytes : 0;
  }
  return 0;
}

bool isStringMove(const uint8_t *instruction) {
  Decoded code = decode(instruction);
  return code.map == OpcodeMap::OneByte && code.isAny({0xA4, 0xA5});
}

} // namespace memcuda::check

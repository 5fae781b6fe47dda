#include "runtime/cost/Samples.h"

#include <algorithm>
#include <cstring>

namespace memcuda::cost {
namespace {

using abi::Op;
using Values = Samples::Each<uint64_t>;
constexpr uint64_t warpSize = 32;

/// Applies an operation with two operands of `width` bits. A division by zero gives zero.
Values combine(Op op, unsigned width, const Values &left, const Values &right) {
  using U = uint64_t;
  auto each = [&](auto function) {
    Values result;
    std::ranges::transform(left, right, result.begin(), function);
    return result;
  };
  auto s = [&](U bits) { return signedValue(bits, width); };
  switch (op) {
  case Op::Add:
    return each(std::plus());
  case Op::Subtract:
    return each(std::minus());
  case Op::Multiply:
    return each(std::multiplies());
  case Op::DivideSigned:
    return each([&](U a, U b) -> U { return b == 0 ? 0 : s(b) == -1 ? -a : s(a) / s(b); });
  case Op::DivideUnsigned:
    return each([](U a, U b) -> U { return b == 0 ? 0 : a / b; });
  case Op::RemainderSigned:
    return each([&](U a, U b) -> U { return b == 0 || s(b) == -1 ? 0 : s(a) % s(b); });
  case Op::RemainderUnsigned:
    return each([](U a, U b) -> U { return b == 0 ? 0 : a % b; });
  case Op::ShiftLeft:
    return each([](U a, U b) { return a << b % 64; });
  case Op::ShiftRightSigned:
    return each([&](U a, U b) -> U { return s(a) >> b % 64; });
  case Op::ShiftRightUnsigned:
    return each([](U a, U b) { return a >> b % 64; });
  case Op::And:
    return each(std::bit_and());
  case Op::Or:
    return each(std::bit_or());
  case Op::Xor:
    return each(std::bit_xor());
  case Op::MinSigned:
    return each([&](U a, U b) { return s(a) < s(b) ? a : b; });
  case Op::MinUnsigned:
    return each([](U a, U b) { return std::min(a, b); });
  case Op::MaxSigned:
    return each([&](U a, U b) { return s(a) < s(b) ? b : a; });
  case Op::MaxUnsigned:
    return each([](U a, U b) { return std::max(a, b); });
  case Op::Equal:
    return each(std::equal_to());
  case Op::LessSigned:
    return each([&](U a, U b) { return s(a) < s(b); });
  default:
    return each(std::less());
  }
}

} // namespace

Samples::Samples(const KernelCall &call)
    : call(call), nodes(call.kernel->table->profile.nodes),
      warpsInBlock(std::max<uint64_t>(1, (volume(call.shape.block) + warpSize - 1) / warpSize)),
      values(nodes.size()) {
  placeThreads();
  for (abi::NodeId id = 0; id < nodes.size(); ++id)
    evaluate(id);
}

double Samples::weightOfWarp(size_t warp) const {
  if (warpsInBlock == 1)
    return 1.0 / warps;
  double first = 1 / static_cast<double>(warpsInBlock);
  return warp == 0 ? first : (1 - first) / (warps - 1);
}

double Samples::weightOfLane(size_t lane) {
  double first = 1.0 / warpSize;
  return lane == 0 ? first : (1 - first) / (lanes - 1);
}

void Samples::placeThreads() {
  // In sixths of each axis of the grid, off its diagonal.
  constexpr std::array<Dim3, warps> places = {{{3, 3, 3}, {1, 3, 5}, {3, 5, 1}, {5, 1, 3}}};
  constexpr std::array<uint64_t, lanes> laneNumbers = {0, 5, 18, 27};
  const Shape &shape = call.shape;
  uint64_t inBlock = std::max<uint64_t>(1, volume(shape.block));
  for (size_t sample = 0; sample < threads; ++sample) {
    size_t warp = sample / lanes;
    uint64_t number = warp == 0 ? 0 : 1 + (warpsInBlock - 1) * (2 * warp - 1) / (2 * (warps - 1));
    uint64_t rank = (number * warpSize + laneNumbers[sample % lanes]) % inBlock;
    for (size_t axis = 0; axis < places[warp].size(); ++axis) {
      uint32_t size = std::max(shape.block[axis], 1U);
      threadIndex[axis][sample] = rank % size;
      rank /= size;
      blockIndex[axis][sample] = uint64_t{shape.grid[axis]} * places[warp][axis] / 6;
    }
  }
}

void Samples::evaluate(abi::NodeId id) {
  const abi::Node &node = nodes[id];
  Values &result = values[id];
  switch (node.op) {
  case Op::Counter:
  case Op::Unknown:
    return;
  case Op::Constant:
    return result.fill(node.value);
  case Op::Argument: {
    uint64_t value = 0;
    std::memcpy(&value, &call.arguments[node.value], (node.width + 7) / 8);
    result.fill(value);
    break;
  }
  case Op::ThreadIndex:
    result = threadIndex[node.value];
    break;
  case Op::BlockIndex:
    result = blockIndex[node.value];
    break;
  case Op::BlockSize:
    return result.fill(call.shape.block[node.value]);
  case Op::GridSize:
    return result.fill(call.shape.grid[node.value]);
  case Op::ExtendSigned:
    for (size_t sample = 0; sample < threads; ++sample)
      result[sample] = signedValue(values[node.a][sample], nodes[node.a].width);
    break;
  case Op::ExtendUnsigned:
  case Op::Truncate:
    result = values[node.a];
    break;
  case Op::Select:
    for (size_t sample = 0; sample < threads; ++sample)
      result[sample] = values[values[node.a][sample] ? node.b : node.c][sample];
    break;
  default:
    result = combine(node.op, nodes[node.a].width, values[node.a], values[node.b]);
  }
  for (uint64_t &value : result)
    value &= UINT64_MAX >> (64 - node.width);
}

void Samples::setCounter(uint32_t loop, const Values &iterations) {
  auto counter = std::ranges::find_if(
      nodes, [&](const abi::Node &node) { return node.op == Op::Counter && node.value == loop; });
  if (counter == nodes.end())
    return;
  auto first = static_cast<abi::NodeId>(counter - nodes.begin());
  values[first] = iterations;
  std::vector<bool> changed(nodes.size());
  changed[first] = true;
  auto hasChanged = [&](abi::NodeId id) { return id != abi::none && changed[id]; };
  for (abi::NodeId id = first + 1; id < nodes.size(); ++id) {
    const abi::Node &node = nodes[id];
    changed[id] = hasChanged(node.a) || hasChanged(node.b) || hasChanged(node.c);
    if (changed[id])
      evaluate(id);
  }
}

std::vector<Samples::Each<float>> Samples::chances() const {
  std::vector<Each<float>> result(nodes.size());
  for (abi::NodeId id = 0; id < nodes.size(); ++id) {
    const abi::Node &node = nodes[id];
    if (node.width != 1)
      continue;
    for (size_t sample = 0; sample < threads; ++sample) {
      float &chance = result[id][sample];
      if (node.op == Op::Select) {
        float test = result[node.a][sample];
        chance = test * result[node.b][sample] + (1 - test) * result[node.c][sample];
      } else {
        chance = node.op == Op::Unknown ? 0.5F : static_cast<float>(values[id][sample]);
      }
    }
  }
  return result;
}

} // namespace memcuda::cost

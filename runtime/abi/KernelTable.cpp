#include "runtime/abi/KernelTable.h"

#include <cassert>
#include <cstring>
#include <tuple>
#include <type_traits>

namespace memcuda::abi {
namespace {

// Each record lists its fields once, for both directions.
auto fields(Node &n) { return std::tie(n.op, n.width, n.a, n.b, n.c, n.value); }
auto fields(LoopTest &t) { return std::tie(t.comparison, t.expected); }
auto fields(Loop &l) { return std::tie(l.tests, l.complete); }
auto fields(SourceLine &s) { return std::tie(s.file, s.line, s.column); }
auto fields(Parameter &p) { return std::tie(p.name, p.offset, p.bytes); }
auto fields(Obstacle &o) { return std::tie(o.what, o.where); }
auto fields(Variable &v) { return std::tie(v.symbol, v.bytes); }
auto fields(Effects &e) { return std::tie(e.prints, e.readsTextures, e.usesSurfaces); }
auto fields(UnitTable &u) { return std::tie(u.kernels, u.variables); }
auto fields(Profile::Place &p) { return std::tie(p.loop, p.guard, p.diverges); }
auto fields(Profile::Stretch &s) { return std::tie(s.place, s.operations); }
auto fields(Profile &p) { return std::tie(p.nodes, p.loops, p.stretches, p.hasCalls, p.cpuCode); }
auto fields(Profile::Repetition &r) {
  return std::tie(r.entry, r.loop, r.span, r.runsOnce, r.diverges);
}
auto fields(Access &a) {
  return std::tie(a.pointer, a.kind, a.offset, a.bytes, a.guard, a.certain, a.bounded, a.indirect,
                  a.where);
}
auto fields(Pointer &p) {
  return std::tie(p.name, p.parameter, p.offset, p.family, p.alignment, p.escapes, p.escapesAt);
}
auto fields(KernelTable &k) {
  return std::tie(k.symbol, k.name, k.parameters, k.pointers, k.nodes, k.loops, k.accesses,
                  k.usedVariables, k.writtenVariables, k.chunkObstacle, k.cpuObstacle);
}

/// Passes every scalar of `value` to `transfer`, which either reads it or overwrites it.
template <class T, class Transfer> void walk(T &value, Transfer &transfer) {
  if constexpr (std::is_scalar_v<T>) {
    transfer(&value, sizeof value);
  } else if constexpr (requires { value.resize(0); }) {
    auto size = static_cast<uint32_t>(value.size());
    walk(size, transfer);
    value.resize(size);
    for (auto &element : value)
      walk(element, transfer);
  } else {
    std::apply([&](auto &...field) { (walk(field, transfer), ...); }, fields(value));
  }
}

/// What splitting a grid needs to know. Like the effects it comes last, since older objects lack
/// it.
template <class Transfer> void walkSharing(KernelTable &kernel, Transfer &transfer) {
  walk(kernel.hasHiddenWork, transfer);
  for (Pointer &pointer : kernel.pointers)
    walk(pointer.storeBytes, transfer);
  for (Access &access : kernel.accesses)
    walk(access.fold, transfer);
}

template <class Transfer> void walkTies(KernelTable &kernel, Transfer &transfer) {
  walk(kernel.deviceTie, transfer);
  walk(kernel.storesVariableAddress, transfer);
}

} // namespace

std::string encode(const UnitTable &table) {
  std::string bytes;
  auto append = [&](const void *scalar, size_t size) {
    bytes.append(static_cast<const char *>(scalar), size);
  };
  UnitTable copy = table;
  walk(copy, append);
  for (KernelTable &kernel : copy.kernels)
    walk(kernel.effects, append);
  for (KernelTable &kernel : copy.kernels)
    walkSharing(kernel, append);
  for (KernelTable &kernel : copy.kernels)
    walk(kernel.profile, append);
  for (KernelTable &kernel : copy.kernels)
    walk(kernel.shapeObstacle, append);
  for (KernelTable &kernel : copy.kernels)
    walkTies(kernel, append);
  return bytes;
}

UnitTable decode(std::string_view bytes) {
  auto consume = [&](void *scalar, size_t size) {
    assert(size <= bytes.size() && "the table is cut short");
    std::memcpy(scalar, bytes.data(), size);
    bytes.remove_prefix(size);
  };
  UnitTable table;
  walk(table, consume);
  // A kernel whose object has no effects may do anything.
  for (KernelTable &kernel : table.kernels) {
    kernel.effects = {true, true, true};
    if (!bytes.empty())
      walk(kernel.effects, consume);
  }
  if (!bytes.empty())
    for (KernelTable &kernel : table.kernels)
      walkSharing(kernel, consume);
  if (!bytes.empty())
    for (KernelTable &kernel : table.kernels)
      walk(kernel.profile, consume);
  if (!bytes.empty())
    for (KernelTable &kernel : table.kernels)
      walk(kernel.shapeObstacle, consume);
  if (!bytes.empty())
    for (KernelTable &kernel : table.kernels)
      walkTies(kernel, consume);
  return table;
}

} // namespace memcuda::abi

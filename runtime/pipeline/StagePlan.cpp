#include "runtime/pipeline/StagePlan.h"

#include "runtime/split/CpuTeam.h"

#include <cmath>

namespace memcuda::pipeline {
namespace {

using abi::Role;
using tasks::Description;

/// Sections of device memory only order the stage.
Description describe(const abi::RangeList &sections, const ByteSet &buffers) {
  Description what = {.order = {}, .runsAtOnce = false};
  for (const abi::RangeList::Named &named : sections.ranges) {
    bool reads = named.role == Role::In || named.role == Role::InOut;
    bool writes = named.role != Role::In && named.role != Role::NamedInput;
    ByteSet &order = writes ? what.order.writes : what.order.reads;
    if (named.role == Role::NamedInput || named.role == Role::NamedOutput) {
      ByteSet variable = named.bytes - buffers;
      order |= variable;
      what.effects.needed |= variable;
      what.written |= writes ? variable : ByteSet();
      continue;
    }
    order |= hull(named.bytes, named.elsewhere);
    // A stage that breaks or throws leaves its outputs as they were.
    what.effects.needed |= reads ? named.bytes : named.bytes - buffers;
    what.written |= writes ? named.bytes : ByteRange{};
  }
  what.order.reads |= what.effects.needed;
  what.touched = what.effects.needed | what.written;
  return what;
}

/// It stands for the stage's own state. No program has such an address.
ByteRange tokenOf(const Actor &actor) {
  constexpr Address first = 16;
  Address token = first + static_cast<Address>(actor.number);
  return {token, token + 1};
}

} // namespace

void coverResizables(abi::RangeList &sections, const ByteSet &buffers) {
  for (const abi::RangeList::Resizable &resizable : sections.resizables) {
    ByteSet unnamed = buffers & resizable.elements;
    for (abi::RangeList::Named &named : sections.ranges) {
      unnamed -= named.bytes;
      bool isOutput = named.role == Role::Out || named.role == Role::InOut;
      if (isOutput && named.base == resizable.elements.begin &&
          named.bytes.size() == resizable.elements.size())
        named.bytes = resizable.capacity;
    }
    // A swap takes a buffer's contents with it, so they must be in its own memory.
    for (ByteRange range : resizable.isEvident ? unnamed : ByteSet())
      sections.ranges.push_back({Role::InOut, "", range.begin, range});
  }
}

StagePlan::StagePlan(const abi::RangeList &sections, Actor &actor, Buffers &buffers)
    : actor(&actor) {
  auto original = std::make_shared<const Description>(describe(sections, buffers.bytes()));
  actor.remember(original);
  const ByteSet &needed = original->effects.needed;
  buffers.beforeReading(needed);
  buffers.afterWriting(original->written, original->written);

  Description moved = {.order = {buffers.moved(original->order.reads),
                                 buffers.moved(original->order.writes) | tokenOf(actor)},
                       .runsAtOnce = false,
                       .written = buffers.moved(original->written)};
  moved.effects.needed = buffers.moved(needed);
  for (const Buffers::Buffer &buffer : buffers.all()) {
    bool follows = buffer.isConfined && std::ranges::count(sections.followed, distances.size()) > 0;
    distances.push_back(follows ? buffer.distance() : 0);
    if (follows || buffer.current == 0 || !original->touched.intersects(buffer.range))
      continue;
    errands.push_back({needed & buffer.range, original->written & buffer.range, buffer.distance()});
    moved.order.writes |= original->touched & buffer.range;
    moved.written |= original->touched & buffer.range;
  }
  moved.touched = moved.effects.needed | moved.written;
  what = std::make_shared<const Description>(std::move(moved));
}

void StagePlan::begin() {
  start = secondsNow();
  span = trace::isOn() ? std::make_shared<trace::Span>(trace::Activity::Stage) : nullptr;
  for (const Errand &errand : errands)
    copyBetween(errand.in, errand.distance, 0);
}

void StagePlan::forget(ByteRange bytes) {
  for (Errand &errand : errands)
    errand.out -= bytes;
}

void StagePlan::end() {
  for (const Errand &errand : errands)
    copyBetween(errand.out, 0, errand.distance);
  span = nullptr;
  // Its first runs are slow, and a disturbance only adds time, so the mean falls faster than it
  // rises.
  double mean = actor->seconds;
  double seconds = std::min(secondsNow() - start, mean == 0 ? scheduling::never : 4 * mean);
  actor->seconds = mean == 0 ? seconds : std::lerp(mean, seconds, seconds < mean ? 0.5 : 0.1);
}

} // namespace memcuda::pipeline

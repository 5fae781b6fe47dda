#include "runtime/pipeline/Relocator.h"

#include "runtime/support/Sections.h"

#include <utility>

namespace memcuda::pipeline {
namespace {

using tasks::Description;
using Buffer = Buffers::Buffer;

bool straddles(const ByteSet &bytes, ByteRange buffer) {
  return bytes.intersects(buffer) && !buffer.contains(bytes.hull());
}

} // namespace

void Relocator::findUses(const tasks::Task &task, Buffers &buffers) {
  const Description &what = *task.what;
  original = task.what;
  uses.clear();
  moved.clear();
  for (size_t index = 0; index < buffers.all().size(); ++index) {
    ByteRange range = buffers.all()[index].range;
    bool canFollow = std::ranges::none_of(what.clauses.sections, [&](const auto &named) {
      return straddles(bytesOf(named.section, named.text), range);
    });
    for (const Description::Pointer &pointer : what.pointers) {
      ByteSet touched = what.touched & pointer.array;
      if (!touched.intersects(range))
        continue;
      uses.push_back({pointer.offset, index});
      canFollow = canFollow && !straddles(touched, range) &&
                  range.widenedBy(Buffers::margin).contains(pointer.array) &&
                  range.widenedBy(Buffers::margin).contains(task.call.pointerAt(pointer.offset));
    }
    if (!canFollow)
      buffers.freeze(range);
  }
}

void Relocator::move(KernelCall &call, const Buffers &buffers) const {
  for (const Use &use : uses)
    call.movePointer(use.offset, buffers.all()[use.buffer].distance());
}

std::shared_ptr<const Description> Relocator::describeMoved(const tasks::Task &task,
                                                            const Buffers &buffers) const {
  abi::Clauses clauses = original->clauses;
  for (abi::Clauses::NamedSection &named : clauses.sections) {
    ByteRange bytes = bytesOf(named.section, named.text);
    for (const Buffer &buffer : buffers.all())
      if (!bytes.empty() && buffer.range.contains(bytes))
        named.section.pointer = bytesAt(addressOf(named.section.pointer) + buffer.distance());
  }
  std::deque<abi::Extent> copies;
  for (const Use &use : uses) {
    const Buffer &buffer = buffers.all()[use.buffer];
    if (buffer.current == 0)
      continue;
    copies.push_back({bytesAt(buffer.range.begin + buffer.distance()),
                      static_cast<abi::Size>(buffer.range.size())});
    const std::vector<abi::Pointer> &pointers = task.call.kernel->table->pointers;
    clauses.allocations.push_back(
        {std::ranges::find(pointers, use.offset, &abi::Pointer::offset)->parameter,
         abi::Clauses::Source::Owner, abi::ownerOf(std::as_const(copies.back()))});
  }
  KernelCall call = task.call;
  move(call, buffers);
  std::shared_ptr<const Description> what = tasks::describe(clauses, call, *task.site);
  // A kernel's addresses may depend on the pointers' own bits.
  bool isSame = !what->runsAtOnce && what->touched == buffers.moved(original->touched);
  return isSame ? what : nullptr;
}

void Relocator::relocate(tasks::Task &task, Buffers &buffers) {
  if (task.what != original)
    findUses(task, buffers);
  std::vector<int64_t> distances;
  distances.reserve(uses.size());
  for (const Use &use : uses)
    distances.push_back(buffers.all()[use.buffer].distance());
  if (std::ranges::count(distances, 0) == std::ssize(distances))
    return;
  std::shared_ptr<const Description> &what = moved[std::move(distances)];
  if (!what)
    what = describeMoved(task, buffers);
  if (!what)
    return buffers.freeze(original->touched);
  task.what = what;
  move(task.call, buffers);
}

} // namespace memcuda::pipeline

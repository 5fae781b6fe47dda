#include "runtime/pipeline/Edges.h"

namespace memcuda::pipeline {
namespace {

using scheduling::ActorIndex;
using scheduling::Edge;
using tasks::Description;

const Description &iterationBefore(const Actor &actor) {
  return actor.previous ? *actor.previous : *actor.latest;
}

/// The actors of the two iterations are tasks, numbered from 1.
class EdgeFinder {
public:
  EdgeFinder(const Actors &actors, const Buffers &buffers, scheduling::Dataflow &flow)
      : actors(actors), buffers(buffers), flow(flow) {}

  void find() {
    for (const Actor &actor : actors) {
      const Description &what = iterationBefore(actor);
      dependencies.add(++lastTask, what.effects.needed, what.written, 1);
      usedBefore |= what.touched;
    }
    for (const Actor &actor : actors) {
      const Description &what = *actor.latest;
      for (const Buffers::Buffer &buffer : buffers.all())
        addInputs(actor, what.effects.needed & buffer.range, &buffer);
      addInputs(actor, what.effects.needed - buffers.bytes(), nullptr);
      dependencies.add(++lastTask, what.effects.needed, what.written, 1);
      if (int64_t bytes = (what.written - usedBefore - buffers.bytes()).bytes(); bytes > 0)
        flow.edges.push_back({"results of " + actor.site.title(), bytes, actor.number});
    }
  }

private:
  void addInputs(const Actor &reader, const ByteSet &bytes, const Buffers::Buffer *buffer) {
    const ByteSet &read = reader.latest->order.reads;
    for (const tasks::Dependencies::Version &version : dependencies.versionsOf(bytes)) {
      if (version.writer == tasks::noTask) {
        // A table that every iteration reads is sent once.
        if (int64_t fresh = ((bytes & version.hull) - usedBefore).bytes(); fresh > 0)
          flow.edges.push_back({"inputs of " + reader.site.title(), fresh, {}, {indexOf(reader)}});
        continue;
      }
      auto writer = static_cast<ActorIndex>((version.writer - 1) % actors.size());
      bool isCarried = version.writer <= actors.size();
      if (isCarried && buffer && !read.intersects(version.hull))
        continue;
      if (isCarried)
        for (ActorIndex onCycle = indexOf(reader); onCycle <= writer; ++onCycle)
          flow.actors[onCycle].isStateful = true;
      if (writer != reader.number)
        addReader(writer, indexOf(reader), version, buffer);
    }
  }

  void addReader(ActorIndex writer, ActorIndex reader, const tasks::Dependencies::Version &version,
                 const Buffers::Buffer *buffer) {
    Address place = buffer ? buffer->range.begin : version.hull.begin;
    auto [entry, isNew] = edges.try_emplace({writer, place}, flow.edges.size());
    if (isNew)
      flow.edges.push_back(
          {.name = buffer ? buffer->name : "data of " + actors[writer].site.title(),
           .from = writer,
           .isBuffer = buffer && !buffer->isFrozen});
    Edge &edge = flow.edges[entry->second];
    edge.bytes = std::max(edge.bytes, version.bytes);
    edge.to.push_back(reader);
  }

  static ActorIndex indexOf(const Actor &actor) { return actor.number; }

  const Actors &actors;
  const Buffers &buffers;
  scheduling::Dataflow &flow;
  tasks::Dependencies dependencies;
  tasks::TaskId lastTask = tasks::noTask;
  ByteSet usedBefore;
  std::map<std::pair<ActorIndex, Address>, size_t> edges;
};

} // namespace

void findEdges(const Actors &actors, const Buffers &buffers, scheduling::Dataflow &flow) {
  EdgeFinder(actors, buffers, flow).find();
}

} // namespace memcuda::pipeline

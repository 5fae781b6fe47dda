// Launches, sends and receives all become tasks of a region, which orders them by their bytes. So
// they overlap as far as they can, and results stay on the GPU until another rank wants them.
#include "runtime/cluster/Service.h"

#include "runtime/cluster/Parcel.h"
#include "runtime/cluster/Zones.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Passes.h"
#include "runtime/launch/Registry.h"
#include "runtime/spread/Gpus.h"
#include "runtime/spread/Variables.h"
#include "runtime/tasks/Region.h"

#include <cstring>
#include <future>

namespace memcuda::cluster {
namespace {

using tasks::Flow;
using tasks::Task;

class Service {
public:
  explicit Service(Post &post) : post(post) {}

  void run() {
    while (!isOver) {
      if (region)
        region->workUntil([&] { return post.hasMail(); });
      do
        std::visit([&](auto &&command) { obey(command); }, post.take().message);
      while (post.hasMail());
    }
  }

private:
  /// A launch's clauses, in this rank's addresses.
  struct Clauses {
    abi::Clauses clauses;
    std::deque<abi::Extent> allocations;
  };

  void obey(const auto &) { throw std::logic_error("it has got a message that is for rank 0"); }

  void obey(Ping &ping) {
    pingRoom.resize(std::max<size_t>(pingRoom.size(), ping.bytes));
    std::promise<void> arrival;
    post.network.receive(0, 0, {std::span(pingRoom).first(ping.bytes)},
                         [&] { arrival.set_value(); });
    arrival.get_future().wait();
    post.send(0, Pong{nanosecondsNow()});
  }

  void obey(AddZone &zone) { memory.add(zone.range); }

  void obey(Forget &) {
    closeRegion(/*keepsData=*/false);
    memory.freeAll();
  }

  void obey(Stop &) {
    closeRegion(/*keepsData=*/false);
    post.send(0, makeReport());
    isOver = true;
  }

  void obey(Ship &ship) {
    for (ByteRange &range : ship.ranges)
      range = memory.back(range);
    ByteSet bytes(ship.ranges);
    tasks::Description what = {.order = {}, .runsAtOnce = false, .touched = bytes};
    if (ship.isSender)
      what.order.reads = what.effects.needed = bytes;
    else
      what.order.writes = what.written = bytes;

    auto task = std::make_unique<Task>();
    task->site = &ship.site.record();
    task->what = std::make_shared<const tasks::Description>(std::move(what));
    task->origin = {task->site};
    task->message = [&network = post.network, ship = std::move(ship)](const Network::Done &done) {
      auto parcel = std::make_shared<Parcel>(ship.ranges);
      if (ship.isSender)
        return parcel->send(network, ship.peer, ship.label, [parcel, done] { done(); });
      parcel->receive(network, ship.peer, ship.label, [parcel, done] {
        parcel->unpack();
        done();
      });
    };
    regionFor(region ? region->flow() : Flow::Pipeline).submit(std::move(task));
  }

  void obey(Run &run) {
    SiteRecord &site = run.site.record();
    try {
      launch(run, site);
    } catch (const std::exception &error) {
      throw std::runtime_error(site.describe(error.what()));
    }
  }

  void launch(Run &run, SiteRecord &site) {
    tasks::Region &tasks = regionFor(run.assignment ? Flow::Pipeline : Flow::Graph);
    KernelCall call = callOf(run, site);
    if (!run.variables.empty())
      tasks.workUntil([] { return false; });
    for (const Run::Variable &variable : run.variables)
      spread::assign(call.kernel->variables[variable.index], variable.value);

    trace::Statement statement(site, call.blocks().count());
    Clauses moved = clausesOf(run, site);
    std::shared_ptr<Station> station = Machine::get().currentGpu();
    if (call.part && station && !mayCut(*station->gpu, call))
      moved.clauses.placement = abi::Placement::Cpu;
    std::unique_ptr<Task> task = tasks.prepare(moved.clauses, std::move(call), site);
    if (task->refusal)
      std::rethrow_exception(task->refusal);
    if (task->what->runsAtOnce) {
      tasks.workUntil([] { return false; });
      tasks.runAlone(moved.clauses, *task);
      return post.send(0, Done{run.number});
    }
    if (run.assignment)
      assign(*task, *run.assignment);
    task->whenOver = [&post = post, number = run.number](const Task &ended) {
      post.send(0, doneWith(ended, number));
    };
    tasks.submit(std::move(task));
  }

  KernelCall callOf(Run &run, SiteRecord &site) {
    KernelCall call = {.kernel = registry::kernelNumbered(run.kernel),
                       .shape = run.shape,
                       .arguments = std::move(run.arguments),
                       .tunedFor = run.tunes ? &site : nullptr,
                       .part = run.part};
    for (ByteRange window : run.windows)
      memory.back(window);
    for (const tasks::Description::Pointer &pointer : run.pointers)
      call.movePointer(pointer.offset, memory.distanceAt(pointer.array.begin).value_or(0));
    return call;
  }

  /// What lies in no zone is nothing that the launch touches.
  Clauses clausesOf(const Run &run, const SiteRecord &site) const {
    Clauses moved = {
        {{site.file.c_str(), site.line, site.column, site.kernel.c_str()}, run.placement}};
    for (auto [intent, section] : run.sections) {
      if (std::optional<int64_t> distance = memory.distanceAt(addressOf(section.pointer))) {
        section.pointer = bytesAt(addressOf(section.pointer) + *distance);
        moved.clauses.sections.push_back({intent, "a section", section});
      }
    }
    for (auto [parameter, range] : run.allocations) {
      auto isInside = [&range = range](ByteRange window) {
        return !intersect(window, range).empty();
      };
      auto window = std::ranges::find_if(run.windows, isInside);
      if (window == run.windows.end())
        continue;
      Address begin = range.begin + memory.distanceAt(window->begin).value_or(0);
      moved.allocations.push_back({bytesAt(begin), static_cast<abi::Size>(range.size())});
      moved.clauses.allocations.push_back({parameter, abi::Clauses::Source::Owner,
                                           abi::ownerOf(std::as_const(moved.allocations.back()))});
    }
    return moved;
  }

  static void assign(Task &task, const Assignment &assignment) {
    task.assigned = assignment.gpu ? tasks::Gpu : tasks::Cpu;
    task.isTimed = assignment.isTimed;
    if (assignment.gpu > 0U && task.what->mayTravel)
      task.otherGpu = spread::startGpu(spread::allottedGpus()[assignment.gpu.value_or(0)]);
  }

  static Done doneWith(const Task &task, uint64_t number) {
    Station *station = task.otherGpu ? task.otherGpu.get() : task.station.get();
    if (task.device == tasks::Cpu || !station) {
      cost::Times times = cost::estimate(task.work(), nullptr);
      return {number, false, times.cpuIsMeasured ? times.coreSeconds : 0};
    }
    cost::Times times = cost::estimate(task.work(), station->gpu.get());
    return {number, true,
            times.gpuIsMeasured ? times.gpuSeconds * spread::powerOf(station->ordinal) : 0};
  }

  tasks::Region &regionFor(Flow flow) {
    if (region && region->flow() != flow)
      closeRegion(/*keepsData=*/true);
    if (!region) {
      region.emplace(abi::Site{"", 0, 0, "work for rank 0"}, 0, flow);
      region->setTransient(allMemory);
    }
    return *region;
  }

  void closeRegion(bool keepsData) {
    if (!region)
      return;
    region->workUntil([] { return false; });
    if (keepsData)
      region->setTransient({});
    region->finish(/*isOutermost=*/false);
    region.reset();
  }

  Post &post;
  ZoneMemory memory;
  /// Fresh pages would take longer than the network does.
  std::vector<std::byte> pingRoom;
  std::optional<tasks::Region> region;
  bool isOver = false;
};

} // namespace

/// After a failure, the network's thread may still be using it.
void serve(Post &post) { (new Service(post))->run(); }

} // namespace memcuda::cluster

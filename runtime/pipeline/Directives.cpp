// A sequential pipeline is ordinary launches, with updates around each stage. Under the check it is
// also a `tasks` statement, whose data is watched until a stage's section asks for it.
#include "runtime/pipeline/Directives.h"

#include "runtime/pipeline/Pipeline.h"
#include "runtime/residency/Errors.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/tasks/Tasks.h"

#include <memcuda/tasks.h>

namespace memcuda::abi {
inline namespace v1 {

struct PipelineState {
  explicit PipelineState(const Site &site) : site(site) {}

  const Site site;
  const int exceptions = std::uncaught_exceptions();
  Pause noStay;
  std::optional<pipeline::Pipeline> overlapped;
  std::optional<tasks::Occupation> occupation;
  std::unique_ptr<Tasks> watched;
};

struct StageState {
  PipelineState &pipeline;
  RangeList sections;
  const int exceptions = std::uncaught_exceptions();
  std::optional<pipeline::Pipeline::Visit> visit;
  std::optional<tasks::Occupation> ordinaryLaunches;
};

namespace {

/// Stages' own exceptions pass through as they are.
void reporting(const Site &site, const std::function<void()> &work) {
  try {
    residency::reportingErrors(site, [&] {
      refuseForkedChild();
      work();
    });
  } catch (const ProgramException &failure) {
    std::rethrow_exception(failure.thrown);
  }
}

void reportingAtEnd(const Site &site, int exceptions, const std::function<void()> &work) {
  std::exception_ptr failure = failureOf([&] { reporting(site, work); });
  if (failure && std::uncaught_exceptions() == exceptions)
    std::rethrow_exception(failure);
  if (failure)
    std::fprintf(stderr, "memcuda: error: %s\n", tasks::textOf(failure).c_str());
}

/// `update host` for all of a stage's sections, or `update device` for those that it writes.
void updateSections(const RangeList &sections, Role role) {
  Ranges ranges(sections.site);
  for (RangeList::Named named : sections.ranges) {
    if (role == Role::Device && (named.role == Role::In || named.role == Role::NamedInput))
      continue;
    named.role = role;
    ranges.list->ranges.push_back(named);
  }
  update(ranges);
}

} // namespace

Pipeline::Pipeline(Ranges &buffers, Pace pace) : state(nullptr) {
  Address frame = addressOf(__builtin_frame_address(0));
  const RangeList &list = *buffers.list;
  reporting(list.site, [&] {
    if (!settings().error.empty())
      throw std::runtime_error(settings().error);
    auto made = std::make_unique<PipelineState>(list.site);
    if (pace == Pace::Overlapped && !settings().check)
      made->overlapped.emplace(list, frame);
    made->occupation.emplace(made->overlapped ? &made->overlapped->region : nullptr);
    if (pace == Pace::Overlapped && settings().check)
      made->watched = std::make_unique<Tasks>(list.site);
    state = made.release();
  });
}

Pipeline::~Pipeline() noexcept(false) {
  // A child has none of the threads that the rest would wait for.
  std::unique_ptr<PipelineState> ended(isForkedChild() ? nullptr : state);
  reportingAtEnd(state->site, state->exceptions, [&] {
    trace::Statement statement(state->site);
    delete state->watched.release();
    if (state->overlapped)
      state->overlapped->finish();
  });
}

void Pipeline::confine(unsigned buffer, Extent allocation) {
  Address begin = addressOf(allocation.begin);
  if (state->overlapped)
    state->overlapped->buffers.confine(buffer,
                                       {begin, begin + static_cast<Address>(allocation.bytes)});
}

void Pipeline::iterate() {
  if (!state->overlapped)
    return;
  reporting(state->site, [&] {
    trace::Statement statement(state->site);
    state->overlapped->iterate();
  });
}

void Pipeline::touch(const volatile void *begin, Size bytes, bool writes) {
  reporting(state->site, [&] {
    if (state->overlapped)
      return state->overlapped->touch(
          {addressOf(begin), addressOf(begin) + static_cast<Address>(bytes)}, writes);
    Ranges ranges(state->site);
    update(ranges.section(Role::Host, "a value that the loop uses",
                          {begin, 0, static_cast<long long>(bytes), 1}));
  });
}

void Pipeline::settle() {
  reporting(state->site, [&] {
    if (state->overlapped)
      state->overlapped->settle();
    else
      tasks::beforeOtherWork();
  });
}

void Pipeline::submit(Ranges &sections, Closure closure) {
  std::shared_ptr<void> body(closure.body, closure.destroy);
  if (!state->overlapped || !state->overlapped->mayDefer(sections.list->site)) {
    Stage stage(*this, sections);
    return closure.run(body.get(), stage.moves);
  }
  reporting(sections.list->site, [&] {
    trace::Statement statement(sections.list->site);
    state->overlapped->defer(
        *sections.list, [body, run = closure.run](const Moves &moves) { run(body.get(), moves); });
  });
}

Stage::Stage(Pipeline &pipeline, Ranges &sections) : moves{nullptr}, state(nullptr) {
  auto made = std::make_unique<StageState>(*pipeline.state, std::move(*sections.list));
  reporting(made->sections.site, [&] {
    if (std::optional<pipeline::Pipeline> &overlapped = made->pipeline.overlapped) {
      trace::Statement statement(made->sections.site);
      pipeline::coverResizables(made->sections, overlapped->buffers.bytes());
      moves = {made->visit.emplace(overlapped->enter(made->sections)).plan.distances.data()};
    } else {
      pipeline::coverResizables(made->sections, {});
      updateSections(made->sections, Role::Host);
      made->ordinaryLaunches.emplace(tasks::Occupation::Aside());
    }
  });
  state = made.release();
}

Stage::~Stage() noexcept(false) {
  std::unique_ptr<StageState> ended(state);
  reportingAtEnd(state->sections.site, state->exceptions, [&] {
    state->ordinaryLaunches.reset();
    if (state->visit)
      state->pipeline.overlapped->leave(*state->visit, state->sections);
    else
      updateSections(state->sections, Role::Device);
  });
}

Ranges &Ranges::variable(const volatile void *begin, Size bytes, bool isWritten) {
  Address first = addressOf(begin);
  list->ranges.push_back({isWritten ? Role::NamedOutput : Role::NamedInput,
                          "",
                          first,
                          {first, first + static_cast<Address>(bytes)}});
  return *this;
}

Ranges &Ranges::resizable(Owner container, Size capacityBytes, bool isEvident) {
  Extent extent = container.measure(container.object);
  Address first = addressOf(extent.begin);
  list->resizables.push_back({container,
                              {first, first + static_cast<Address>(extent.bytes)},
                              {first, first + static_cast<Address>(capacityBytes)},
                              isEvident});
  return *this;
}

Ranges &Ranges::following(unsigned buffer) {
  list->followed.push_back(buffer);
  return *this;
}

Launch &Launch::actor(Pipeline &pipeline) {
  clauses->pipeline = pipeline.state;
  return *this;
}

} // namespace v1
} // namespace memcuda::abi

namespace memcuda::pipeline {

bool takes(const abi::Clauses &clauses) { return clauses.pipeline && clauses.pipeline->overlapped; }

void launch(const abi::Clauses &clauses, KernelCall call, SiteRecord &site) {
  clauses.pipeline->overlapped->launch(clauses, std::move(call), site);
}

} // namespace memcuda::pipeline

// What `pipeline` and `stage` become.
//
//   { Pipeline pipeline(Ranges(site).add(Role::Buffer, "raw", raw), Pace::Overlapped);
//     for (...) { pipeline.iterate();
//       { Stage stage(pipeline, Ranges(site).add(Role::Out, "raw", raw)); statement }
//       kernel<<<grid, block, 0, Launch(site).actor(pipeline).stream()>>>(...);
//       pipeline.defer(Ranges(site).add(...), [&, frame](const Moves &) mutable { statement });
//     } }
//
// These functions throw memcuda::Error, or what a stage has thrown. A destructor prints it instead
// if the stack is unwinding.
#pragma once
#pragma GCC system_header

#include <memcuda/residency.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"

namespace memcuda {
namespace abi {
inline namespace v1 {

enum class Pace {
  Overlapped,
  /// Each actor is complete when its statement ends.
  Sequential,
};

/// For each buffer that a stage follows: from its own addresses to this iteration's copy.
struct Moves {
  const Size *distances;

  Size operator[](unsigned buffer) const { return distances ? distances[buffer] : 0; }
};

/// A stage's statement, with the values that it needs.
struct Closure {
  void *body;
  void (*run)(void *body, const Moves &moves);
  void (*destroy)(void *body);
};

template <class Owner> Extent extentOf(Owner &owner) { return detail::extentOf(owner, 0); }

struct PipelineState;
struct StageState;

class Pipeline {
public:
  Pipeline(Ranges &buffers, Pace pace);
  Pipeline(Ranges &&none, Pace pace) : Pipeline(none, pace) {}
  ~Pipeline() noexcept(false);
  Pipeline(const Pipeline &) = delete;
  Pipeline &operator=(const Pipeline &) = delete;

  /// The compiler knows every name by which the stages can reach `allocation`.
  void confine(unsigned buffer, Extent allocation);
  void iterate();

  /// Before this thread uses these bytes between actors. It waits for the actors that conflict.
  void touch(const volatile void *begin, Size bytes, bool writes);
  template <class Object> Object &reading(Object &object) {
    touch(__builtin_addressof(object), sizeof object, false);
    return object;
  }
  template <class Object> Object &writing(Object &object) {
    touch(__builtin_addressof(object), sizeof object, true);
    return object;
  }
  template <class Whole> void readingAll(Whole &whole) {
    Section section = abi::sectionOf(whole);
    touch(section.pointer, static_cast<Size>(section.count) * section.elementSize, false);
  }
  /// Before code that may touch anything.
  void settle();

  /// A stage that runs later, on a thread of its own. `body` takes Moves.
  template <class Sections, class Body> void defer(Sections &&sections, Body body) {
    auto run = [](void *stored, const Moves &moves) {
      // On the stack, no store of the stage's can be taken to change the captured values.
      Body local(static_cast<Body &&>(*static_cast<Body *>(stored)));
      local(moves);
    };
    auto destroy = [](void *stored) { delete static_cast<Body *>(stored); };
    submit(sections, {new Body(static_cast<Body &&>(body)), run, destroy});
  }

  PipelineState *state;

private:
  void submit(Ranges &sections, Closure closure);
};

/// A stage that runs where it stands, while this object lives.
class Stage {
public:
  Stage(Pipeline &pipeline, Ranges &sections);
  Stage(Pipeline &pipeline, Ranges &&none) : Stage(pipeline, none) {}
  ~Stage() noexcept(false);
  Stage(const Stage &) = delete;
  Stage &operator=(const Stage &) = delete;

  Moves moves;

private:
  StageState *state;
};

/// A deferred stage updates a copy of a number, which can stay in a register. This writes it back.
template <class Number> class Borrowed {
public:
  Borrowed(const Number &value, Number &home) : value(value), home(home) {}
  ~Borrowed() { home = value; }
  Borrowed(const Borrowed &) = delete;
  Borrowed &operator=(const Borrowed &) = delete;

private:
  const Number &value;
  Number &home;
};

} // namespace v1
} // namespace abi
} // namespace memcuda

#pragma GCC diagnostic pop

// What the directive of one launch said.
#pragma once

#include "runtime/devices/Gpu.h"

#include <memcuda/launch.h>

#include <vector>

namespace memcuda::abi {
inline namespace v1 {

struct PipelineState;

struct Clauses {
  struct NamedSection {
    Intent intent;
    const char *text;
    Section section;
    /// Set for a per-block section, instead of `section`.
    const void *closure = nullptr;
    Section (*evaluate)(const void *closure, const Block &block) = nullptr;
  };

  enum class Source { Owner, Heap, Loans };

  struct Allocation {
    unsigned parameter;
    Source source;
    Owner owner = {};
  };

  Site site;
  Placement placement = Placement::Auto;
  bool async = false;
  bool isAutomatic = false;
  bool tunes = false;
  /// The one that it is an actor of.
  PipelineState *pipeline = nullptr;
  Condition filter = {};
  ProgramStream stream = nullptr;
  std::vector<NamedSection> sections;
  std::vector<Allocation> allocations;
  /// The launch whose arguments this thread was evaluating when this one began.
  Clauses *outer = nullptr;
};

} // namespace v1
} // namespace memcuda::abi

namespace memcuda {

/// The annotated launch that `stream` is the token of, or null if it is a real stream.
abi::Clauses *clausesOfToken(ProgramStream stream);

/// This thread's most recent loan.
const abi::Loan *innermostLoan();

} // namespace memcuda

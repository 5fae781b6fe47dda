// What the rewriting of a pipeline needs. It must be the same in all instantiations.
#pragma once

#include "pragmas/Directive.h"

namespace memcuda {

/// A variable or a member, as an expression without effects.
struct NamedObject {
  std::string text;
  bool isWritten = false;

  bool operator==(const NamedObject &) const = default;
};

struct TouchedElement {
  clang::SourceRange range;
  bool isWritten = false;

  bool operator==(const TouchedElement &) const = default;
};

/// An address in a buffer or, if `isElement`, an element of one.
struct BufferUse {
  clang::SourceRange range;
  unsigned buffer = 0;
  bool isElement = false;

  bool operator==(const BufferUse &) const = default;
};

struct StageFacts {
  const ResidencyDirective *directive = nullptr;
  /// Whether it runs later, on a thread of its own.
  bool isDeferred = false;
  /// The variables that it then takes by value, and the numbers that it updates.
  std::vector<std::string> captures;
  std::vector<std::string> borrowed;
  /// Those that other actors may use too.
  std::vector<NamedObject> shared;
  /// The containers that it may resize, if it is not deferred.
  std::vector<std::string> resized;
  /// All of its uses of the buffers that it follows to their copies.
  std::vector<BufferUse> uses;

  bool operator==(const StageFacts &) const = default;
};

/// What the program's thread waits for before a statement, or an expression of the loop's header.
struct PipelineWait {
  clang::SourceRange range;
  bool isExpression = false;
  bool settles = false;
  std::vector<NamedObject> objects;

  bool operator==(const PipelineWait &) const = default;
};

/// The variable that owns a buffer's memory, or else points to its heap block.
struct BufferOwner {
  unsigned buffer = 0;
  std::string name;
  bool isHeap = false;

  bool operator==(const BufferOwner &) const = default;
};

struct PipelineFacts {
  const ResidencyDirective *directive = nullptr;
  clang::SourceLocation bodyBegin;
  /// Where each launch begins.
  std::vector<clang::SourceLocation> launches;
  std::vector<StageFacts> stages;

  /// If not, the rest is empty.
  bool overlaps = false;
  std::vector<BufferOwner> owners;
  std::vector<PipelineWait> waits;
  std::vector<TouchedElement> elements;
  /// The array whose elements a range `for` copies.
  std::string copiedRange;

  bool operator==(const PipelineFacts &) const = default;
};

} // namespace memcuda

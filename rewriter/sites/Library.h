// What the analysis knows about the C, C++ and CUDA libraries.
#pragma once

#include "rewriter/sites/HostFacts.h"
#include "rewriter/sites/ProgramIndex.h"

namespace memcuda {

/// How a class relates to the memory that it gives access to.
enum class Holder {
  None,
  /// It stands for a pointer: a smart pointer, an iterator or a view.
  Pointer,
  /// Its elements are inside it, as in `std::array`.
  Inline,
  /// It owns contiguous elements elsewhere, as `std::vector` does.
  Container,
  /// It owns or points to device memory.
  Device,
};

Holder holderOf(clang::QualType type);

/// The holder that `call` is a member function of.
Holder holderCalled(const Call &call);

/// Whether it is declared in a system header, or built in.
bool isFromLibrary(const clang::Decl &declaration);

/// Whether `call` is of a library's function, or of a holder's member, with one of these names.
bool callsLibrary(const Call &call, std::initializer_list<llvm::StringRef> names);

/// Whether `call` returns its first argument, like `std::move`.
bool forwardsArgument(const Call &call);

/// Whether `call` returns a reference to one of its holder's elements.
bool returnsElement(const Call &call);

/// Whether `call` stores a device or managed pointer through its first argument.
bool allocatesOnDevice(const Call &call);

/// The heap allocation that `expression` is, if any: one that returns its block.
std::optional<HeapSource> returnedBlock(const clang::Expr &expression);
/// Likewise for a call that stores its block through its first argument.
std::optional<HeapSource> storedBlock(const Call &call);

} // namespace memcuda

// What the allocations under `#pragma memcuda pinned` become.
#pragma once
#pragma GCC system_header

#include <memcuda/launch.h>

namespace std {
enum class align_val_t : ::memcuda::abi::Size;
struct nothrow_t;
} // namespace std

namespace memcuda {
namespace abi {
inline namespace v1 {

// They behave as the C library's functions do, and `free` and `realloc` accept their results.
void *pinnedMalloc(Size bytes) noexcept;
void *pinnedCalloc(Size count, Size each) noexcept;
void *pinnedAlignedAlloc(Size alignment, Size bytes) noexcept;

/// `new T[n]` becomes `::new (Pinned{}) T[n]`, whose result `delete[]` accepts.
struct Pinned {};

} // namespace v1
} // namespace abi
} // namespace memcuda

void *operator new[](memcuda::abi::Size bytes, memcuda::abi::Pinned);
void *operator new[](memcuda::abi::Size bytes, std::align_val_t alignment, memcuda::abi::Pinned);
void operator delete[](void *block, memcuda::abi::Pinned) noexcept;
void operator delete[](void *block, std::align_val_t alignment, memcuda::abi::Pinned) noexcept;

void *operator new[](memcuda::abi::Size bytes, memcuda::abi::Pinned,
                     const std::nothrow_t &) noexcept;
void *operator new[](memcuda::abi::Size bytes, std::align_val_t alignment, memcuda::abi::Pinned,
                     const std::nothrow_t &) noexcept;
void operator delete[](void *block, memcuda::abi::Pinned, const std::nothrow_t &) noexcept;
void operator delete[](void *block, std::align_val_t alignment, memcuda::abi::Pinned,
                       const std::nothrow_t &) noexcept;

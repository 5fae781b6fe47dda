// memcuda::allocator. It gets its blocks back itself, and so needs no interposers.
#include "runtime/check/Check.h"
#include "runtime/pinned/Pinned.h"

#include <memcuda/allocator.h>

#include <cstdlib>

namespace memcuda::abi {
inline namespace v1 {

void *allocateElements(std::size_t bytes, std::size_t alignment) {
  while (true) {
    if (void *block = pinned::allocate(std::max<std::size_t>(bytes, 1), alignment))
      return block;
    std::new_handler handler = std::get_new_handler();
    if (!handler)
      throw std::bad_alloc();
    handler();
  }
}

void deallocateElements(void *block, std::size_t bytes) noexcept {
  if (!pinned::owns(block))
    return std::free(block);
  check::released(block, bytes);
  pinned::release(block);
}

} // namespace v1
} // namespace memcuda::abi

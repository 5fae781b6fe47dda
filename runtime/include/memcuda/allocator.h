// Containers in memory that the GPU can reach without staging.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <vector>

namespace memcuda {
namespace abi {
inline namespace v1 {

/// Throws as `operator new` does.
void *allocateElements(std::size_t bytes, std::size_t alignment);
void deallocateElements(void *block, std::size_t bytes) noexcept;

} // namespace v1
} // namespace abi

/// Gives pinned memory, or ordinary memory where there is no GPU or none can be pinned. Either is
/// aligned to 512 bytes at least.
template <class Element> class allocator {
public:
  using value_type = Element;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using is_always_equal = std::true_type;
  using propagate_on_container_move_assignment = std::true_type;

  allocator() = default;
  template <class Other> constexpr allocator(const allocator<Other> &) noexcept {}

  Element *allocate(size_type count) {
    if (count > max_size())
      throw std::bad_array_new_length();
    return static_cast<Element *>(abi::allocateElements(bytesOf(count), alignof(Element)));
  }

  void deallocate(Element *elements, size_type count) noexcept {
    abi::deallocateElements(elements, bytesOf(count));
  }

  constexpr size_type max_size() const noexcept { return PTRDIFF_MAX / bytesOf(1); }

private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): elements may be pointers.
  static constexpr size_type bytesOf(size_type count) { return count * sizeof(Element); }
};

template <class Left, class Right>
constexpr bool operator==(const allocator<Left> &, const allocator<Right> &) noexcept {
  return true;
}
template <class Left, class Right>
constexpr bool operator!=(const allocator<Left> &, const allocator<Right> &) noexcept {
  return false;
}

template <class Element> using vector = std::vector<Element, allocator<Element>>;

} // namespace memcuda

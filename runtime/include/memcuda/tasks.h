// What `#pragma memcuda tasks` becomes: an object in a scope around its statement.
#pragma once
#pragma GCC system_header

#include <memcuda/launch.h>

namespace memcuda {
namespace abi {
inline namespace v1 {

/// While one lives, this thread's launches are collected. Its end waits for them, and throws
/// memcuda::Error if one has failed, or prints that if the stack is unwinding.
class Tasks {
public:
  explicit Tasks(const Site &site);
  ~Tasks() noexcept(false);
  Tasks(const Tasks &) = delete;
  Tasks &operator=(const Tasks &) = delete;

private:
  Site site;
  int exceptions;
};

} // namespace v1
} // namespace abi
} // namespace memcuda

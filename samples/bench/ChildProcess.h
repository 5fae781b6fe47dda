#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <optional>
#include <system_error>
#include <type_traits>

namespace bench {

/// Calls `work` in a process of its own, where CUDA and memcuda start afresh; the caller must have
/// used neither. If that process fails, the cause is printed and there is no result.
template <class Work, class Value = std::invoke_result_t<Work>>
std::optional<Value> inChildProcess(Work work) {
  // The child can then write its result and exit before anything is read.
  static_assert(std::is_trivially_copyable_v<Value> && sizeof(Value) <= PIPE_BUF);
  std::cout.flush();
  int ends[2];
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0)
    throw std::system_error(errno, std::generic_category(), "starting a process");
  if (child == 0) {
    try {
      Value value = work();
      std::exit(write(ends[1], &value, sizeof value) == sizeof value ? EXIT_SUCCESS : EXIT_FAILURE);
    } catch (const std::exception &error) {
      std::cerr << "error: " << error.what() << '\n';
      std::exit(EXIT_FAILURE);
    }
  }

  close(ends[1]);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status))
    std::cerr << "error: " << strsignal(WTERMSIG(status)) << '\n';
  Value value;
  bool succeeded = status == 0 && read(ends[0], &value, sizeof value) == sizeof value;
  close(ends[0]);
  return succeeded ? std::optional(value) : std::nullopt;
}

} // namespace bench

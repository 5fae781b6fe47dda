// What the tests of whole launches share: errors, warnings, fenced memory and child runs.
#pragma once
#include "calls_check.h"

#include <memcuda/memcuda.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <spawn.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t pageBytes = 4096;

/// Without the number of GPUs.
inline std::string gpuMode() {
  const char *mode = std::getenv("MEMCUDA_GPU");
  return mode ? std::string(mode, std::strcspn(mode, ":")) : "cuda";
}
inline bool hasGpu() { return gpuMode() != "none"; }
/// Whether all work goes to several GPUs or ranks, so that other bytes move than on one.
inline bool isSpread() {
  const char *mode = std::getenv("MEMCUDA_GPU");
  return (mode && std::strchr(mode, ':')) || std::getenv("MEMCUDA_RANKS");
}

inline __device__ int globalX() { return blockIdx.x * blockDim.x + threadIdx.x; }
inline __device__ int globalY() { return blockIdx.y * blockDim.y + threadIdx.y; }

inline size_t occurrences(const std::string &text, const std::string &part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

/// Whether `text` has all of `parts`. If not, it is shown.
inline bool mentions(const std::string &text, std::initializer_list<std::string> parts) {
  bool all = std::all_of(parts.begin(), parts.end(),
                         [&](const std::string &part) { return occurrences(text, part) > 0; });
  if (!all)
    std::printf("the text was: %s\n", text.c_str());
  return all;
}

/// The text of the memcuda::Error that `action` throws, or nothing.
template <class Action> std::string errorOf(Action action) {
  try {
    action();
  } catch (const memcuda::Error &error) {
    return error.what();
  }
  return {};
}

/// What `action` and its child processes write to standard error.
template <class Action> std::string messagesOf(Action action) {
  int original = dup(STDERR_FILENO), file = memfd_create("messages", 0);
  EXPECT(original >= 0 && dup2(file, STDERR_FILENO) >= 0);
  action();
  EXPECT(dup2(original, STDERR_FILENO) >= 0);
  std::string text(lseek(file, 0, SEEK_END), '\0');
  EXPECT(pread(file, text.data(), text.size(), 0) == static_cast<ssize_t>(text.size()));
  close(file);
  close(original);
  return text;
}

/// Runs `action` twice, and gives the one warning that it prints. Nothing if there are more.
template <class Action> std::string onlyWarningOf(Action action) {
  std::string text = messagesOf([&] { action(), action(); });
  return occurrences(text, "memcuda: warning") == 1 ? text : "";
}

inline bool succeeds(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

/// Runs this program again with one argument. The `NAME=value` settings override inherited ones.
inline bool rerun(std::string argument, std::vector<std::string> settings) {
  std::vector<char *> environment;
  environment.reserve(settings.size());
  for (std::string &setting : settings)
    environment.push_back(setting.data());
  for (char **inherited = environ; *inherited; ++inherited) {
    std::string name(*inherited, std::string(*inherited).find('=') + 1);
    if (std::none_of(settings.begin(), settings.end(),
                     [&](const std::string &setting) { return setting.rfind(name, 0) == 0; }))
      environment.push_back(*inherited);
  }
  environment.push_back(nullptr);
  std::string self = "/proc/self/exe";
  char *arguments[] = {self.data(), argument.data(), nullptr};
  pid_t child = 0;
  std::fflush(stdout);
  return posix_spawn(&child, self.c_str(), nullptr, nullptr, arguments, environment.data()) == 0 &&
         succeeds(child);
}

/// Ends a program that has passed: the first run repeats it with the CPU taking a share.
inline int okWithEveryShare(int argumentCount) {
  if (argumentCount > 1)
    return 0;
  if (hasGpu())
    for (const char *share :
         {"MEMCUDA_CPU_SHARE=0.4", "MEMCUDA_CPU_SHARE=1", "MEMCUDA_CPU_SHARE=auto"})
      EXPECT(rerun("again", {share}));
  return ok();
}

/// `count` elements, numbered from 0, that end at an inaccessible page. Readable pages follow it.
inline int *fenced(size_t count) {
  size_t bytes = (count * sizeof(int) + pageBytes - 1) / pageBytes * pageBytes;
  void *memory = mmap(nullptr, bytes + 6 * pageBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(memory != MAP_FAILED);
  char *end = static_cast<char *>(memory) + pageBytes + bytes;
  EXPECT(mprotect(memory, pageBytes, PROT_NONE) == 0 && mprotect(end, pageBytes, PROT_NONE) == 0);
  int *elements = reinterpret_cast<int *>(end) - count;
  std::iota(elements, elements + count, 0);
  return elements;
}

/// Whether `values[i] == expected(i)` for each `i` below `count`. If not, the first is shown.
template <class Values, class Expected>
bool matches(const Values &values, int count, Expected expected) {
  for (int i = 0; i < count; ++i) {
    if (values[i] != expected(i)) {
      std::printf("element %d is %g, not %g\n", i, static_cast<double>(values[i]),
                  static_cast<double>(expected(i)));
      return false;
    }
  }
  return true;
}

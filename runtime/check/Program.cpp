#include "runtime/check/Program.h"

#include "runtime/support/Arithmetic.h"

#include <array>
#include <cerrno>
#include <fcntl.h>
#include <filesystem>
#include <functional>
#include <link.h>
#include <pthread.h>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

namespace memcuda::check {
namespace {

/// Where the table ends through which the image calls shared libraries.
Address endOfCallTable(const ElfW(Dyn) * entry, Address bias) {
  constexpr int64_t reservedSlots = 3;
  Address table = 0;
  int64_t slots = reservedSlots;
  for (; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_PLTGOT)
      table = static_cast<Address>(entry->d_un.d_ptr);
    else if (entry->d_tag == DT_PLTRELSZ)
      slots += static_cast<int64_t>(entry->d_un.d_val / sizeof(ElfW(Rela)));
  }
  // Some loaders relocate the entry, and some do not.
  return (table < bias ? table + bias : table) + slots * static_cast<int64_t>(sizeof(Address));
}

Image describe(const dl_phdr_info &object) {
  Image image = {object.dlpi_name, static_cast<Address>(object.dlpi_addr)};
  Address tablesEnd = 0;
  for (const ElfW(Phdr) &segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    Address begin = image.bias + static_cast<Address>(segment.p_vaddr);
    ByteRange bytes = {begin, begin + static_cast<Address>(segment.p_memsz)};
    if (segment.p_type == PT_GNU_RELRO)
      tablesEnd = std::max(tablesEnd, bytes.end);
    else if (segment.p_type == PT_DYNAMIC)
      tablesEnd = std::max(tablesEnd,
                           endOfCallTable(reinterpret_cast<const ElfW(Dyn) *>(begin), image.bias));
    else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
      image.code = hull(image.code, bytes);
    else if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W))
      image.variables = bytes;
  }
  image.variables = {alignUp(std::max(image.variables.begin, tablesEnd), pageBytes),
                     alignUp(image.variables.end, pageBytes)};
  return image;
}

std::vector<Image> allImages() {
  std::vector<Image> images;
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *list) {
        static_cast<std::vector<Image> *>(list)->push_back(describe(*object));
        return 0;
      },
      &images);
  return images;
}

/// Visits this thread's frames, from the innermost, while `visit` returns true.
void unwind(std::function<bool(_Unwind_Context *)> visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *function) {
        return (*static_cast<decltype(visit) *>(function))(frame) ? _URC_NO_REASON
                                                                  : _URC_END_OF_STACK;
      },
      &visit);
}

/// Empty if the command cannot run.
std::string outputOf(std::vector<std::string> words) {
  std::vector<char *> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string &word) { return word.data(); });
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  bool started =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);

  std::string output;
  std::array<char, 1024> buffer{};
  while (ssize_t count =
             std::max<ssize_t>(TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size())), 0))
    output.append(buffer.data(), count);
  close(ends[0]);
  if (started)
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return output;
}

bool isSystemPath(std::string_view path) {
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib") ||
         path.starts_with("/lib") || path.find("/include/c++/") != std::string_view::npos ||
         path.find("/include/memcuda/") != std::string_view::npos;
}

bool isLibraryFunction(std::string_view name) {
  name = name.substr(0, name.find_first_of("<("));
  name.remove_prefix(name.rfind(' ') + 1);
  return name.starts_with("std::") || name.starts_with("__") || name.starts_with("memcuda::");
}

/// Empty if the code is a library's.
std::string ownCodeText(Address code) {
  std::optional<Image> image = imageAround(code);
  if (!image || isSystemPath(image->path))
    return {};
  std::error_code ignored;
  std::string path = image->path.empty()
                         ? std::filesystem::read_symlink("/proc/self/exe", ignored).string()
                         : image->path;
  std::ostringstream offset;
  offset << "0x" << std::hex << code - image->bias;

  // It prints a function and a place for each level of inlining.
  std::istringstream lines(outputOf({"addr2line", "-Cfie", path, offset.str()}));
  if (lines.view().empty())
    return "at " + path + "+" + offset.str();
  for (std::string function, place; std::getline(lines, function) && std::getline(lines, place);) {
    place.resize(std::min(place.size(), place.find(" (discriminator")));
    bool hasLine = !place.ends_with(":?") && !place.ends_with(":0");
    if (hasLine && !isSystemPath(place))
      return "at " + place;
    if (!hasLine && !isLibraryFunction(function))
      return "in '" + function + "' (compile with -g for the line)";
  }
  return {};
}

} // namespace

Image executableImage() { return allImages().front(); }

std::optional<Image> imageAround(Address code) {
  for (Image &image : allImages())
    if (image.code.contains(code))
      return std::move(image);
  return std::nullopt;
}

ByteRange threadStack() {
  thread_local ByteRange stack;
  pthread_attr_t attributes;
  if (!stack.empty() || pthread_getattr_np(pthread_self(), &attributes) != 0)
    return stack;
  void *lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  stack = {addressOf(lowest), addressOf(lowest) + static_cast<Address>(bytes)};
  for (Address variable : {addressOf(&stack), addressOf(&errno)})
    if (stack.contains(variable))
      stack.end = variable / pageBytes * pageBytes;
  return stack;
}

std::optional<Frame> frameAround(Address address) {
  std::optional<Frame> found;
  unwind([&](_Unwind_Context *caller) {
    auto top = static_cast<Address>(_Unwind_GetCFA(caller));
    if (top > address)
      found = Frame{top, static_cast<Address>(_Unwind_GetIP(caller))};
    return !found;
  });
  return found;
}

std::string hostCodeText(Address start) {
  constexpr size_t deepest = 16;
  std::vector<Address> calls;
  unwind([&](_Unwind_Context *frame) {
    int wasInterrupted = 0;
    auto next = static_cast<Address>(_Unwind_GetIPInfo(frame, &wasInterrupted));
    if (next == start || !calls.empty())
      calls.push_back(wasInterrupted ? next : next - 1);
    return calls.size() < deepest;
  });
  if (calls.empty())
    calls.push_back(start);
  for (Address code : calls)
    if (std::string text = ownCodeText(code); !text.empty())
      return text;
  return "in a library";
}

} // namespace memcuda::check

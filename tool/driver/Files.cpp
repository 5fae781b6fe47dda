#include "tool/driver/Files.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>

using namespace llvm;

namespace memcuda {
namespace {

const std::string *folderToRemove = nullptr;

void removeFolderAndStop(int signal) {
  if (folderToRemove)
    std::ignore = sys::fs::remove_directories(*folderToRemove);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

} // namespace

Expected<std::string> readFile(StringRef path) {
  auto buffer = MemoryBuffer::getFile(path);
  if (!buffer)
    return createFileError(path, buffer.getError());
  return (*buffer)->getBuffer().str();
}

Error writeFile(StringRef path, StringRef text) {
  return writeToOutput(path, [&](raw_ostream &out) {
    out << text;
    return Error::success();
  });
}

Error ScratchFolder::create() {
  SmallString<128> created;
  if (std::error_code error = sys::fs::createUniqueDirectory("memcuda", created))
    return createStringError("cannot create a temporary folder: " + error.message());
  folder = created.str();
  folderToRemove = &folder;
  for (int signal : {SIGHUP, SIGINT, SIGTERM, SIGPIPE}) {
    // NOLINTNEXTLINE(bugprone-signal-handler): the process is ending.
    if (std::signal(signal, removeFolderAndStop) == SIG_IGN)
      std::signal(signal, SIG_IGN); // As under nohup.
  }
  return Error::success();
}

ScratchFolder::~ScratchFolder() {
  folderToRemove = nullptr;
  if (!folder.empty())
    std::ignore = sys::fs::remove_directories(folder);
}

std::string ScratchFolder::newFile(StringRef name) {
  return folder + "/" + std::to_string(++files) + "-" + name.str();
}

} // namespace memcuda

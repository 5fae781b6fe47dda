#include "tool/plan/Files.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

namespace memcuda::plan {
namespace {

[[noreturn]] void failForFile(const char *verb, const std::string &path, int error) {
  throw std::runtime_error(std::string("cannot ") + verb + " " + inQuotes(path) + ": " +
                           std::strerror(error));
}

} // namespace

JsonFile loadJson(const std::string &path) {
  std::ostringstream text;
  if (path == "-") {
    text << std::cin.rdbuf();
    return {"<stdin>", std::move(text).str()};
  }
  const std::ifstream file(path, std::ios::binary);
  if (!file)
    failForFile("read", path, errno);
  if (std::filesystem::is_directory(path))
    failForFile("read", path, EISDIR);
  text << file.rdbuf();
  return {path, std::move(text).str()};
}

void writeChart(const std::string &path, std::ostream &standardOutput,
                const std::function<void(std::ostream &)> &draw) {
  if (path == "-")
    return draw(standardOutput);
  std::ofstream file(path);
  if (file)
    draw(file);
  if (!file || !file.flush())
    failForFile("write", path, errno);
}

} // namespace memcuda::plan

// What MEMCUDA_STATS reports of a child run of this program.
#pragma once
#include "launch_check.h"

class Statistics {
public:
  explicit Statistics(std::vector<std::string> settings, std::string argument = "scenario") {
    int file = memfd_create("statistics", 0);
    settings.push_back("MEMCUDA_STATS=/proc/self/fd/" + std::to_string(file));
    EXPECT(rerun(std::move(argument), std::move(settings)));
    text.resize(lseek(file, 0, SEEK_END));
    EXPECT(pread(file, text.data(), text.size(), 0) > 0);
    close(file);
  }

  long total(const std::string &key) const { return after(0, key); }
  long of(const std::string &kernel, const std::string &key) const {
    return after(text.find("\"kernel\": \"" + kernel + "\""), key);
  }
  bool moved(const std::string &kernel, long up, long down) const {
    return of(kernel, "bytes_to_gpu") == up && of(kernel, "bytes_from_gpu") == down;
  }
  bool ran(const std::string &kernel, long gpuBlocks, long cpuBlocks) const {
    return of(kernel, "blocks_on_gpu") == gpuBlocks && of(kernel, "blocks_on_cpu") == cpuBlocks;
  }

  std::string text;

private:
  long after(size_t start, const std::string &key) const {
    size_t at = text.find('"' + key + "\": ", start);
    EXPECT(at != std::string::npos);
    return std::stol(text.substr(at + key.size() + 4));
  }
};

// The load on this process's cores that is neither its own nor on the board.
#pragma once

#include "runtime/sharing/Notice.h"

#include <istream>
#include <optional>

namespace memcuda::sharing {

CoreSet processAffinity();
/// Of all its threads, the program's own too.
double processCpuSeconds();
/// How long these cores have been busy, from the text of /proc/stat. Niced work is left out, since
/// it gives way.
double busySeconds(std::istream &statistics, const CoreSet &cores);

class UnlistedLoad {
public:
  /// Seconds, each since some fixed moment.
  struct Reading {
    double clock = 0;
    double busy = 0;
    /// The part of `busy` that this process and those on the board account for.
    double listed = 0;
  };

  void add(const Reading &reading);
  /// Only what has lasted for three periods between readings counts.
  double cores() const;

private:
  std::optional<Reading> last;
  std::array<double, 3> latest = {};
};

} // namespace memcuda::sharing

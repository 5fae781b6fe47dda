// How many units of a processor or a link are free, over time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace memcuda::scheduling {

/// Later bookings may fill the gaps between earlier ones. The oldest gaps are forgotten, so the
/// cost of a booking does not grow with their number.
class Calendar {
public:
  struct Opening {
    double start = 0;
    double finish = 0;
    uint32_t step = 0;
  };

  Calendar(unsigned units, std::span<const double> busyUntil);

  /// Cancels all bookings.
  void clear() { steps = initialSteps; }

  /// The first time from `ready` on with enough units for long enough. No time needs no units.
  Opening find(double ready, double seconds, unsigned units) const;

  /// Nothing may have been booked since the opening was found.
  void book(const Opening &opening, unsigned units);

private:
  struct Step {
    double from;
    unsigned freeUnits;
  };

  /// The last starts never, and the one before it has all units free.
  std::vector<Step> steps;
  std::vector<Step> initialSteps;
  size_t keptSteps;
};

} // namespace memcuda::scheduling

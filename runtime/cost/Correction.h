// What one device's measurements at one site say about the model's times.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace memcuda::cost {

/// The model's time for a launch on one device, in seconds.
struct Forecast {
  /// What does not grow with the launch, and what does. Both are positive.
  double overhead = 0;
  double work = 0;
  /// Whether `work` rests on trip counts that are not known.
  bool isGuess = false;
  /// What a first run may spend on things that later ones do not repeat.
  double firstRunExtra = 0;

  double seconds() const { return overhead + work; }
};

/// Keeps the latest measurements for a few sizes of launch. It has no lock.
class Correction {
public:
  void record(const Forecast &forecast, double seconds);

  /// The corrected time, if a launch of about this size has been measured.
  std::optional<double> measuredTime(const Forecast &forecast) const;
  /// By how much the model's work was off, at the measured size that is nearest to this one.
  std::optional<double> workRatio(const Forecast &forecast) const;

private:
  struct Size {
    Forecast forecast;
    /// Measured over forecast times: the latest, and what is believed.
    std::array<double, 3> latest = {};
    double ratio = 1;
    size_t runs = 0;
    size_t lastUse = 0;
  };

  const Size *nearest(const Forecast &forecast) const;
  double believedAtFirst(const Forecast &forecast, double seconds) const;

  std::array<Size, 12> sizes;
  size_t runs = 0;
};

} // namespace memcuda::cost

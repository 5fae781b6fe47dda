// Decides whether a launch is worth spreading, and how. It learns from how its choices fare.
#pragma once

#include "runtime/executor/Station.h"
#include "runtime/spread/Parts.h"
#include "runtime/spread/Shares.h"

namespace memcuda::spread {

/// One thread at a time may use it.
class Policy {
public:
  struct Choice {
    std::vector<Target> targets;
    std::vector<double> shares;
  };

  /// What has been measured of a site's launches of about one size, on data that does not stay.
  struct Experience {
    struct Way {
      void add(double time) { seconds = runs++ == 0 ? time : std::min(time, 1.25 * seconds); }

      double seconds = 0;
      unsigned runs = 0;
    };

    Way alone;
    Way spread;
    /// By GPU number, with home as -1: the time for the whole grid, as its last part suggests.
    std::map<int, double> secondsOnGpus;
  };

  Experience &experienceOf(const WholeLaunch &launch);

  /// Working out a footprint takes time too. So a launch that has had no use for other devices is
  /// looked at ever more rarely.
  bool isWorthALook(const SiteRecord &site, const KernelCall &call);
  void noteLook(const SiteRecord &site, const KernelCall &call, bool wasPromising);
  /// Whether the last choice found that spreading would be faster, if only in the long run.
  bool isPromising() const { return hasPromise; }
  /// Time that cutting a launch on distributed data has taken.
  void charge(double seconds) { balance -= distribution ? seconds : 0; }

  // `home` may be null. Nothing means that the launch stays whole.

  /// For data that comes from the host and goes back there.
  std::optional<Choice> choosePassing(const WholeLaunch &launch, const Station *home);
  /// For data that stays. All such launches get the same shares, so that it stays where it is.
  std::optional<Choice> chooseStaying(const WholeLaunch &launch, const Station *home);

private:
  struct Options {
    std::vector<Target> targets;
    std::vector<Taker> takers;
    /// Of the slowest link to a target.
    double bytesPerSecond = 0;
    /// What home would spend on moving data that does not fit there, and need not if it had help.
    double overflowSeconds = 0;

    bool isForced() const { return std::ranges::any_of(takers, &Taker::isForced); }
  };

  Options optionsFor(const WholeLaunch &launch, const Station *home, bool passes);
  std::optional<Choice> goOnStaying(const Options &options);

  std::map<std::tuple<const SiteRecord *, const Kernel *, int, int>, Experience> experiences;

  struct Looks {
    unsigned inVain = 0;
    unsigned toSkip = 0;
  };
  Looks &looksAt(const SiteRecord &site, const KernelCall &call);
  std::map<std::tuple<const SiteRecord *, const Kernel *, int>, Looks> looks;
  bool hasPromise = false;

  /// Set while data is distributed.
  std::optional<Choice> distribution;
  /// Seconds that it has saved or would have, less those that moving data has cost.
  double balance = 0;
  /// What it took to distribute the data, and how many times that must be forgone before the next.
  double investment = 0;
  double patience = 1;
  int64_t bytesMoved = 0;
  int64_t evictionsSeen = 0;
};

} // namespace memcuda::spread

#include "runtime/spread/Shares.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace memcuda::spread {
namespace {

/// What each can do in `seconds`.
std::vector<double> sharesWithin(std::span<const Taker> takers, double seconds) {
  std::vector<double> shares;
  double linkSeconds = 0;
  for (const Taker &taker : takers) {
    double overhead = taker.isForced ? 0 : taker.overhead;
    // A share that is over sooner than it is handed out gains nothing.
    shares.push_back(seconds > 2 * overhead ? (seconds - overhead) / taker.seconds : 0);
    linkSeconds += shares.back() * taker.networkSeconds;
  }
  for (size_t index = 0; index < takers.size() && linkSeconds > seconds; ++index)
    if (takers[index].networkSeconds > 0)
      shares[index] *= seconds / linkSeconds;
  return shares;
}

double sumOf(std::span<const double> shares) {
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

} // namespace

Division divide(std::span<const Taker> takers) {
  constexpr int halvings = 40;
  double enough = 2 * (takers.front().seconds + takers.front().overhead);
  double tooShort = 0;
  for (int step = 0; step < halvings; ++step) {
    double middle = (tooShort + enough) / 2;
    (sumOf(sharesWithin(takers, middle)) < 1 ? tooShort : enough) = middle;
  }
  Division division = {sharesWithin(takers, enough), enough};
  double least = 0.25 / static_cast<double>(takers.size());
  for (size_t index = 0; index < takers.size(); ++index)
    if (takers[index].isForced)
      division.shares[index] = std::max(division.shares[index], least);
  double sum = sumOf(division.shares);
  for (double &share : division.shares)
    share /= sum;
  return division;
}

std::vector<BlockBox> cutGrid(Dim3 grid, int axis, std::span<const double> shares) {
  std::vector<BlockBox> boxes;
  auto waiting =
      static_cast<uint32_t>(std::ranges::count_if(shares, [](double share) { return share > 0; }));
  uint32_t length = grid[axis];
  uint32_t begin = 0;
  double reached = 0;
  for (double share : shares) {
    reached += share;
    uint32_t end = begin;
    if (share > 0) {
      // Each gets a slice for as long as there are any.
      --waiting;
      end = static_cast<uint32_t>(std::llround(reached * length));
      end = std::min(end, length - std::min(waiting, length));
      end = waiting == 0 ? length : std::min(std::max(end, begin + 1), length);
    }
    BlockBox &box = boxes.emplace_back(BlockBox{.extent = grid});
    box.origin[axis] = begin;
    box.extent[axis] = end - begin;
    begin = end;
  }
  return boxes;
}

} // namespace memcuda::spread

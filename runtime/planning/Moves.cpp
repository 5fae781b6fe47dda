#include "runtime/planning/Moves.h"

namespace memcuda {
namespace {

Layout layoutOf(const Move &move) {
  Layout layout;
  for (const Home &home : move.homes)
    layout.windows.push_back({.host = home.host,
                              .device = Place::at(home.host.begin + home.distance),
                              .snapshotted = home.host,
                              .snapshot = Place::at(home.host.begin + home.snapshotDistance),
                              .doubtful = move.doubtful});
  return layout;
}

} // namespace

Plan planUpload(const Move &move) {
  Layout layout = layoutOf(move);
  Packer packer(layout, move.pinned, {}, move.pieces);
  packer.addUploads(move.bytes);
  return {packer.take()};
}

Plan planDownload(const Move &move, const ByteSet &unsure, Packer::Baseline baseline) {
  Layout layout = layoutOf(move);
  Packer packer(layout, move.pinned, {unsure, baseline}, move.pieces);
  packer.addDownloads(move.bytes);
  return {packer.take()};
}

} // namespace memcuda

#include "runtime/tasks/Dependencies.h"

namespace memcuda::tasks {

void Dependencies::Uses::forgetReadersBefore(TaskId oldest) {
  readers.erase(readers.begin(), std::ranges::lower_bound(readers, oldest));
}

std::vector<TaskId> Dependencies::add(TaskId task, const ByteSet &reads, const ByteSet &writes,
                                      TaskId oldest) {
  std::vector<TaskId> before;
  auto follow = [&](TaskId earlier) {
    if (earlier != noTask && earlier >= oldest && earlier != task)
      before.push_back(earlier);
  };
  uses.update(reads, [&](Uses &use) {
    follow(use.writer);
    use.forgetReadersBefore(oldest);
    use.readers.push_back(task);
  });
  uses.update(writes, [&](Uses &use) {
    follow(use.writer);
    std::ranges::for_each(use.readers, follow);
    use.writer = task;
    use.readers.clear();
  });
  std::ranges::sort(before);
  before.erase(std::ranges::unique(before).begin(), before.end());
  return before;
}

std::vector<Dependencies::Version> Dependencies::versionsOf(const ByteSet &bytes) const {
  std::vector<Version> pieces;
  uses.forEach(bytes, [&](ByteRange range, const Uses &use) {
    pieces.push_back({use.writer, range, range.size(), range});
  });
  std::ranges::sort(pieces, {}, &Version::writer);
  size_t count = 0;
  for (const Version &piece : pieces) {
    if (count == 0 || pieces[count - 1].writer != piece.writer) {
      pieces[count++] = piece;
      continue;
    }
    Version &version = pieces[count - 1];
    version.hull = hull(version.hull, piece.hull);
    version.bytes += piece.bytes;
    version.longest = std::max(version.longest, piece.longest,
                               [](ByteRange a, ByteRange b) { return a.size() < b.size(); });
  }
  pieces.resize(count);
  return pieces;
}

ByteSet Dependencies::lastWrittenBy(TaskId task, const ByteSet &bytes) const {
  return uses.select(bytes,
                     [&](const Uses &use) { return use.writer == task || use.writer == noTask; });
}

void Dependencies::forgetBefore(TaskId oldest) {
  ByteSet known = uses.select(ByteRange{INT64_MIN + 1, INT64_MAX},
                              [](const Uses &use) { return use != Uses(); });
  uses.update(known, [&](Uses &use) {
    use.forgetReadersBefore(oldest);
    if (use.writer < oldest)
      use.writer = noTask;
  });
}

} // namespace memcuda::tasks

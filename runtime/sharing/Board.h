// The file in shared memory where one user's processes post their notices.
#pragma once

#include "runtime/sharing/Notice.h"

#include <memory>
#include <optional>
#include <string>
#include <sys/types.h>
#include <vector>

namespace memcuda::sharing {

/// A process owns a place for as long as it has a record lock on it. The kernel drops that lock
/// when the process ends, however that happens, and a forked child does not inherit it. So no
/// process number is needed, and nobody ever waits.
///
/// The file is read and written, not mapped, since a mapping faults once the file is cut short.
/// A process has at most one Board for a file: closing a second would drop the first one's lock.
class Board {
public:
  static constexpr size_t places = 64;

  static std::string defaultPath();
  /// Makes the file if there is none. Null if it is anything but this user's private board of this
  /// version, and it is then left as it is.
  static std::unique_ptr<Board> open(const std::string &path);

  ~Board();
  Board(const Board &) = delete;
  Board &operator=(const Board &) = delete;

  /// Whether `open` would still accept the file. If not, the next two must not be called.
  bool isIntact() const;
  /// It does nothing while all places are taken.
  void post(const Notice &notice);
  /// The credible notices of other living processes.
  std::vector<Notice> read() const;

private:
  Board(int file, dev_t device, ino_t inode) : file(file), device(device), inode(inode) {}

  bool stillHasFile() const;

  const int file;
  const dev_t device;
  const ino_t inode;
  std::optional<size_t> ownPlace;
};

} // namespace memcuda::sharing

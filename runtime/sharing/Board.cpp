#include "runtime/sharing/Board.h"

#include "runtime/devices/Stopwatch.h"

#include <cstring>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace memcuda::sharing {
namespace {

struct Entry {
  Notice notice;
  /// Tells of damage, and of a write that was under way.
  uint64_t checksum;
};
static_assert(std::is_trivially_copyable_v<Entry> && sizeof(Notice) % sizeof(uint64_t) == 0);

/// It comes last, so that one write gives a new file both its size and its version.
constexpr std::string_view signature = "memcuda board 1\n";
constexpr off_t entriesBytes = Board::places * sizeof(Entry);
constexpr off_t fileBytes = entriesBytes + signature.size();
constexpr mode_t privateMode = S_IRUSR | S_IWUSR;

uint64_t checksumOf(const Notice &notice) {
  std::array<uint64_t, sizeof(Notice) / sizeof(uint64_t)> words;
  std::memcpy(words.data(), &notice, sizeof notice);
  uint64_t sum = 1;
  for (uint64_t word : words) {
    sum = (sum ^ word) * 0x9e3779b97f4a7c15;
    sum ^= sum >> 29;
  }
  return sum;
}

/// A second name could be another user's link to a file that is no board.
bool isPrivateFile(const struct stat &status) {
  return status.st_mode == (S_IFREG | privateMode) && status.st_uid == geteuid() &&
         status.st_nlink == 1;
}

off_t offsetOf(size_t place) { return static_cast<off_t>(place * sizeof(Entry)); }

struct flock lockOn(size_t place) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offsetOf(place), .l_len = 1};
}

bool isHeldByAnother(int file, size_t place) {
  struct flock lock = lockOn(place);
  return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

int openOrCreate(const std::string &path) {
  // Opening a planted pipe must not block.
  constexpr int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  int file = open(path.c_str(), flags | O_CREAT | O_EXCL, privateMode);
  if (file >= 0)
    fchmod(file, privateMode);
  else
    file = open(path.c_str(), flags);
  if (file < 0 || file > STDERR_FILENO)
    return file;
  // The program has closed a standard stream, and may yet print to it.
  int moved = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(file);
  return moved;
}

} // namespace

std::string Board::defaultPath() { return "/dev/shm/memcuda-board-1-" + std::to_string(geteuid()); }

std::unique_ptr<Board> Board::open(const std::string &path) {
  int file = openOrCreate(path);
  if (file < 0)
    return nullptr;
  struct stat status = {};
  if (fstat(file, &status) != 0 || !isPrivateFile(status)) {
    close(file);
    return nullptr;
  }
  std::unique_ptr<Board> board(new Board(file, status.st_dev, status.st_ino));
  // Its maker may have been killed, or be about to write the same.
  if (status.st_size == 0 && pwrite(file, signature.data(), signature.size(), entriesBytes) < 0)
    return nullptr;
  return board->isIntact() ? std::move(board) : nullptr;
}

Board::~Board() {
  if (stillHasFile())
    close(file);
}

/// A program may close all its descriptors, and then get this number for a file of its own.
bool Board::stillHasFile() const {
  struct stat status = {};
  return fstat(file, &status) == 0 && status.st_dev == device && status.st_ino == inode;
}

bool Board::isIntact() const {
  struct stat status = {};
  std::array<char, signature.size()> found = {};
  return fstat(file, &status) == 0 && status.st_dev == device && status.st_ino == inode &&
         isPrivateFile(status) && status.st_size == fileBytes &&
         pread(file, found.data(), found.size(), entriesBytes) == std::ssize(found) &&
         std::ranges::equal(found, signature);
}

void Board::post(const Notice &notice) {
  for (size_t place = 0; place < places && !ownPlace; ++place)
    if (struct flock lock = lockOn(place); fcntl(file, F_SETLK, &lock) == 0)
      ownPlace = place;
  if (!ownPlace)
    return;
  Entry entry = {notice, checksumOf(notice)};
  // If it fails, the last notice runs out.
  [[maybe_unused]] ssize_t written = pwrite(file, &entry, sizeof entry, offsetOf(*ownPlace));
}

std::vector<Notice> Board::read() const {
  std::vector<Entry> entries(places);
  if (pread(file, entries.data(), entriesBytes, 0) != entriesBytes)
    return {};
  int64_t now = nanosecondsNow();
  std::vector<Notice> notices;
  for (size_t place = 0; place < places; ++place)
    if (const auto &[notice, checksum] = entries[place];
        place != ownPlace && notice.isCredible(now) && checksum == checksumOf(notice) &&
        isHeldByAnother(file, place))
      notices.push_back(notice);
  return notices;
}

} // namespace memcuda::sharing

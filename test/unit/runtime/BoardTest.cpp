// The board's file, with real processes.
#include "runtime/sharing/Board.h"
#include "runtime/devices/Stopwatch.h"

#include <gtest/gtest.h>

#include <cmath>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <functional>
#include <sys/stat.h>
#include <sys/wait.h>
#include <utility>

namespace memcuda::sharing {
namespace {

namespace fs = std::filesystem;

Notice wanting(double cores) {
  return {
      .validUntil = nanosecondsNow() + Notice::longestLife, .affinity = 0xff, .coresWanted = cores};
}

/// A process that posts a fresh notice whenever it is told to.
class Poster {
public:
  Poster(
      const std::string &path, const std::function<Notice()> &notice,
      const std::function<void()> &afterFirst = [] {}) {
    EXPECT_EQ(pipe(orders) | pipe(answers), 0);
    process = fork();
    if (process == 0)
      serve(path, notice, afterFirst);
    close(orders[0]);
    close(answers[1]);
    post();
  }
  ~Poster() {
    kill();
    close(orders[1]);
    close(answers[0]);
  }
  Poster(const Poster &) = delete;
  Poster &operator=(const Poster &) = delete;

  void post() const {
    char byte = 0;
    EXPECT_EQ(write(orders[1], &byte, 1), 1);
    EXPECT_EQ(read(answers[0], &byte, 1), 1);
  }

  void kill() {
    if (process > 0 && ::kill(process, SIGKILL) == 0)
      waitpid(std::exchange(process, 0), nullptr, 0);
  }

private:
  [[noreturn]] void serve(const std::string &path, const std::function<Notice()> &notice,
                          const std::function<void()> &afterFirst) const {
    close(orders[1]);
    std::unique_ptr<Board> board = Board::open(path);
    if (board)
      board->post(notice());
    afterFirst();
    for (char byte = 0; board && read(orders[0], &byte, 1) == 1;) {
      board->post(notice());
      if (write(answers[1], &byte, 1) != 1)
        break;
    }
    _exit(0);
  }

  pid_t process = 0;
  int orders[2] = {};
  int answers[2] = {};
};

class BoardFile : public testing::Test {
protected:
  BoardFile() {
    EXPECT_NE(mkdtemp(folder.data()), nullptr);
    path = folder + "/board";
  }
  ~BoardFile() override { fs::remove_all(folder); }

  /// On a busy machine a notice may run out before it is read.
  static bool sees(const Board &board, const Poster &poster, double cores) {
    for (int attempt = 0; attempt < 20; ++attempt) {
      poster.post();
      if (std::vector<Notice> notices = board.read(); !notices.empty())
        return notices.size() == 1 && notices[0].coresWanted == cores;
    }
    return false;
  }

  std::string contents() const {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void overwrite(size_t offset, const std::string &bytes) const {
    std::fstream(path).seekp(static_cast<std::streamoff>(offset)) << bytes;
  }

  void expectRefusedAndUntouched() const {
    std::string before = contents();
    EXPECT_EQ(Board::open(path), nullptr);
    EXPECT_EQ(contents(), before);
  }

  std::string folder = testing::TempDir() + "board-XXXXXX";
  std::string path;
};

TEST_F(BoardFile, IsPrivateWhateverTheUmask) {
  for (mode_t mask : {0, 0277}) {
    mode_t before = umask(mask);
    EXPECT_NE(Board::open(path), nullptr);
    umask(before);
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    fs::remove(path);
  }
}

TEST_F(BoardFile, ShowsOthersButNotOneself) {
  Poster other(path, [] { return wanting(3); });
  std::unique_ptr<Board> board = Board::open(path);
  board->post(wanting(5));
  EXPECT_TRUE(sees(*board, other, 3));
}

TEST_F(BoardFile, ForgetsAKilledProcessAtOnceAndReusesItsPlace) {
  std::unique_ptr<Board> board = Board::open(path);
  for (size_t round = 0; round <= Board::places; ++round) {
    Poster other(path, [] { return wanting(3); });
    ASSERT_TRUE(sees(*board, other, 3));
    other.kill();
    ASSERT_TRUE(board->read().empty());
  }
}

TEST_F(BoardFile, AForkedChildDoesNotKeepItsParentsPlace) {
  std::unique_ptr<Board> board = Board::open(path);
  int lifeline[2];
  ASSERT_EQ(pipe(lifeline), 0);
  auto forkChild = [&] {
    char byte = 0;
    if (close(lifeline[1]) == 0 && fork() == 0)
      _exit(static_cast<int>(read(lifeline[0], &byte, 1)));
  };
  Poster parent(path, [] { return wanting(3); }, forkChild);
  EXPECT_TRUE(sees(*board, parent, 3));
  parent.kill();
  EXPECT_TRUE(board->read().empty());
  close(lifeline[0]);
  close(lifeline[1]);
}

TEST_F(BoardFile, IgnoresNoticesThatAreOldOrImpossible) {
  const std::function<void(Notice &)> flaws[] = {
      [](Notice &notice) { notice.validUntil -= Notice::longestLife; },
      [](Notice &notice) { notice.validUntil = INT64_MAX; },
      [](Notice &notice) { notice.coresWanted = NAN; },
      [](Notice &notice) { notice.coresUsed = -1; },
      [](Notice &notice) { notice.gpus[2].shares.link = INFINITY; },
      [](Notice &notice) { notice.affinity.reset(); }};
  std::unique_ptr<Board> board = Board::open(path);
  for (const auto &flaw : flaws) {
    Poster other(path, [&] {
      Notice notice = wanting(3);
      flaw(notice);
      return notice;
    });
    EXPECT_TRUE(board->read().empty());
  }
}

TEST_F(BoardFile, IgnoresADamagedEntryUntilItIsPostedAgain) {
  Poster other(path, [] { return wanting(3); });
  std::unique_ptr<Board> board = Board::open(path);
  for (size_t offset = 0; offset < sizeof(Notice); offset += 7) {
    ASSERT_TRUE(sees(*board, other, 3));
    overwrite(offset, {static_cast<char>(contents()[offset] ^ 1)});
    ASSERT_TRUE(board->read().empty()) << offset;
  }
}

TEST_F(BoardFile, NoticesWhenItsFileChangesUnderIt) {
  const std::function<void()> changes[] = {
      [&] { fs::resize_file(path, 0); },
      [&] { fs::resize_file(path, 100); },
      [&] { fs::resize_file(path, 1 << 20); },
      [&] { overwrite(0, std::string(fs::file_size(path), '\xff')); },
      [&] { fs::permissions(path, fs::perms::others_read, fs::perm_options::add); },
      [&] { fs::remove(path); }};
  for (const auto &change : changes) {
    std::unique_ptr<Board> board = Board::open(path);
    ASSERT_TRUE(board && board->isIntact());
    change();
    EXPECT_FALSE(board->isIntact());
    EXPECT_TRUE(board->read().empty());
    fs::remove(path);
  }
}

TEST_F(BoardFile, LeavesAloneAFileThatHasTakenItsDescriptor) {
  int next = dup(0);
  close(next);
  std::unique_ptr<Board> board = Board::open(path);
  ASSERT_EQ(close(next), 0);
  ASSERT_EQ(open((folder + "/own").c_str(), O_CREAT | O_RDWR, 0600), next);
  EXPECT_FALSE(board->isIntact());
  board.reset();
  EXPECT_EQ(close(next), 0);
}

TEST_F(BoardFile, RefusesTheWrongMode) {
  ASSERT_NE(Board::open(path), nullptr);
  for (mode_t mode : {0666, 0640, 0602, 0700}) {
    chmod(path.c_str(), mode);
    expectRefusedAndUntouched();
  }
}

TEST_F(BoardFile, RefusesAnotherOwner) {
  ASSERT_NE(Board::open(path), nullptr);
  if (chown(path.c_str(), geteuid() + 1, -1) != 0)
    GTEST_SKIP() << "only root can give a file away";
  expectRefusedAndUntouched();
}

TEST_F(BoardFile, RefusesTheWrongVersionOrSize) {
  ASSERT_NE(Board::open(path), nullptr);
  overwrite(fs::file_size(path) - 2, "9");
  expectRefusedAndUntouched();
  fs::resize_file(path, 10);
  expectRefusedAndUntouched();
}

TEST_F(BoardFile, RefusesLinksAndPipes) {
  std::string target = folder + "/target";
  fs::create_symlink(target, path);
  EXPECT_EQ(Board::open(path), nullptr);
  EXPECT_FALSE(fs::exists(target));
  ASSERT_NE(Board::open(target), nullptr);
  expectRefusedAndUntouched();

  fs::remove(path);
  fs::create_hard_link(target, path);
  expectRefusedAndUntouched();

  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_EQ(Board::open(path), nullptr);
}

} // namespace
} // namespace memcuda::sharing

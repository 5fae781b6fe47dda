// Programs that run at once: they see each other, and survive whatever befalls each other and the
// board. A launch that sees a busy GPU is cut into fewer chunks, which shows in its statistics.
// MODES: emulated
// ENVIRONMENT: MEMCUDA_CHUNK_BYTES= MEMCUDA_THREADS=2
#include "statistics.h"

#include <chrono>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

__global__ void scale(const int *in, int *out, int count, int factor) {
  if (int i = globalX(); i < count)
    out[i] = in[i] * factor;
}

static void launchScale(const int *in, int *out, int count, int factor) {
#pragma memcuda launch
  scale<<<blocks(count, 256), 256>>>(in, out, count, factor);
}

static void scaleAndCheck(int count, int factor) {
  std::vector<int> in = noise(count, 1000), out(count);
  launchScale(in.data(), out.data(), count, factor);
  EXPECT(matches(out, count, [&](int i) { return in[i] * factor; }));
}

static bool isOpen(int lifeline) {
  pollfd watched = {lifeline, POLLIN, 0};
  return poll(&watched, 1, 0) == 0;
}

/// A process that has begun its work when the constructor returns, and goes on until it is told.
class Program {
public:
  template <class Work> explicit Program(Work work) {
    int started[2];
    EXPECT(pipe2(lifeline, O_CLOEXEC) == 0 && pipe2(started, O_CLOEXEC) == 0);
    std::fflush(stdout);
    process = fork();
    if (process == 0) {
      close(lifeline[1]);
      work(0, lifeline[0]);
      EXPECT(write(started[1], "", 1) == 1);
      for (int round = 1; isOpen(lifeline[0]); ++round)
        work(round, lifeline[0]);
      std::exit(0);
    }
    char byte = 0;
    close(started[1]);
    EXPECT(read(started[0], &byte, 1) == 1);
    close(started[0]);
  }

  void send(int signal) const { EXPECT(kill(process, signal) == 0); }
  void killAndWait() const {
    send(SIGKILL);
    EXPECT(waitpid(process, nullptr, 0) == process);
  }
  bool endsWell() const { return write(lifeline[1], "", 1) == 1 && succeeds(process); }

private:
  pid_t process = 0;
  int lifeline[2] = {};
};

/// It also leaves a child, which lives as long as the test does.
static void keepGpuBusy(int round, int lifeline) {
  constexpr int count = 1 << 20;
  static int *array = nullptr;
  if (round == 0)
    EXPECT(cudaMalloc(&array, count * sizeof(int)) == cudaSuccess);
  launchScale(array, array, count, 0);
  if (char byte = 0; round == 8 && fork() == 0)
    _exit(static_cast<int>(read(lifeline, &byte, 1)));
}

static void workAndCheck(int round, int) {
  if (round == 0) {
    setenv("MEMCUDA_CPU_SHARE", "auto", 1);
    setenv("MEMCUDA_THREADS", "8", 1);
  }
  scaleAndCheck(round % 2 == 0 ? 1 << 22 : 1 << 17, round % 100);
}

static bool seesBusyGpu(std::vector<std::string> settings = {}) {
  static const long chunksAlone = Statistics({"MEMCUDA_BOARD=off"}).total("chunks");
  return Statistics(std::move(settings)).total("chunks") < chunksAlone;
}

/// The limit is only there to end a test that has failed.
template <class Condition> static bool eventually(Condition holds) {
  auto limit = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds())
    if (std::chrono::steady_clock::now() > limit)
      return false;
  return true;
}

static void rivalsComeAndGo(const std::string &board) {
  auto isSeen = [] { return seesBusyGpu(); };
  EXPECT(!isSeen());
  Program rival(keepGpuBusy);
  EXPECT(eventually(isSeen));
  EXPECT(!seesBusyGpu({"MEMCUDA_BOARD=off"}));
  EXPECT(!seesBusyGpu({"MEMCUDA_BOARD=/no/such/folder"}));

  EXPECT(chmod(board.c_str(), 0666) == 0);
  EXPECT(!isSeen());
  EXPECT(unlink(board.c_str()) == 0);
  EXPECT(eventually(isSeen));

  rival.send(SIGSTOP);
  EXPECT(eventually([&] { return !isSeen(); }));
  rival.send(SIGCONT);
  EXPECT(eventually(isSeen));
  rival.killAndWait();
  EXPECT(!isSeen());
}

static void boardIsDamaged(const std::string &board) {
  Program first(workAndCheck), second(workAndCheck), victim(workAndCheck);
  int file = open(board.c_str(), O_RDWR);
  off_t size = lseek(file, 0, SEEK_END);
  EXPECT(size > 0);
  auto fillWith = [&](const std::vector<int> &words) {
    EXPECT(pwrite(file, words.data(), size / 2, 0) == size / 2);
    EXPECT(rerun("once", {}));
  };
  fillWith(noise(size, 1 << 24));
  // As floating-point numbers, these are NaNs.
  fillWith(std::vector<int>(size, -1));
  victim.killAndWait();
  for (off_t length : {size / 3, 2 * size, off_t{0}}) {
    EXPECT(ftruncate(file, length) == 0);
    EXPECT(rerun("once", {}));
  }
  // An empty file is made anew.
  EXPECT(lseek(file, 0, SEEK_END) == size);
  close(file);
  EXPECT(first.endsWell() && second.endsWell());
}

int main(int count, char **) {
  if (count > 1) {
    scaleAndCheck(1 << 22, 3);
    return 0;
  }
  std::string folder = "/tmp/memcuda-board-XXXXXX";
  EXPECT(mkdtemp(folder.data()));
  std::string board = folder + "/board";
  setenv("MEMCUDA_BOARD", board.c_str(), 1);
  rivalsComeAndGo(board);
  boardIsDamaged(board);
  EXPECT(unlink(board.c_str()) == 0 && rmdir(folder.c_str()) == 0);
  return ok();
}

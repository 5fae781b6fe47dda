#include "samples/bench/Rival.h"

#include "runtime/support/Placement.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>
#include <iostream>
#include <system_error>

namespace bench {
namespace {

using Clock = Rival::Clock;
using Seconds = std::chrono::duration<double>;
using namespace memcuda::placement;

struct Signal {};

template <class Message> void send(int socket, const Message &message) {
  if (::send(socket, &message, sizeof message, MSG_NOSIGNAL) != sizeof message)
    throw std::runtime_error("a competing program has ended");
}

template <class Message> std::optional<Message> tryReceiving(int socket) {
  Message message;
  bool isWhole = recv(socket, &message, sizeof message, MSG_WAITALL) == sizeof message;
  return isWhole ? std::optional(message) : std::nullopt;
}

template <class Message> Message receive(int socket) {
  if (std::optional<Message> message = tryReceiving<Message>(socket))
    return *message;
  throw std::runtime_error("a competing program has ended");
}

Rival::Score takeTurn(const Rival::Turn &turn, Data &data, const Variants &variants) {
  setCpuShare(turn.isGpuOnly ? std::optional(0.0) : std::nullopt);
  Clock::time_point start = Clock::now();
  std::clock_t usedBefore = std::clock();
  BlockCounts before = blocksSoFar();
  Timer timer(data, turn.end);
  (turn.isGpuOnly ? variants.annotated : variants.adaptive)(timer);
  double used = static_cast<double>(std::clock() - usedBefore) / CLOCKS_PER_SEC;
  BlockCounts after = blocksSoFar();
  auto onCpu = static_cast<double>(after.onCpu - before.onCpu);
  auto onGpu = static_cast<double>(after.onGpu - before.onGpu);
  return {timer.runsSince(turn.begin) / Seconds(turn.end - turn.begin).count(),
          onCpu / (onCpu + onGpu), used / Seconds(Clock::now() - start).count()};
}

void serve(int socket, const Sample &sample, Memory memory, double scale) {
  checkCuda(cudaFree(nullptr), "starting CUDA");
  Data data(memory);
  Variants variants = sample.setUp(data, scale);
  while (true) {
    data.reset();
    send(socket, Signal());
    std::optional<Rival::Turn> turn = tryReceiving<Rival::Turn>(socket);
    if (!turn)
      return;
    send(socket, takeTurn(*turn, data, variants));
    receive<Signal>(socket);
    data.check();
  }
}

} // namespace

Rival::Rival(const Sample &sample, Memory memory, double scale, const std::string &board) {
  std::cout.flush();
  int ends[2];
  process = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
  if (process < 0)
    throw std::system_error(errno, std::generic_category(), "starting a process");
  close(ends[process == 0 ? 0 : 1]);
  socket = ends[process == 0 ? 1 : 0];
  if (process > 0)
    return;
  setenv("MEMCUDA_BOARD", board.c_str(), 1);
  try {
    serve(socket, sample, memory, scale);
  } catch (const std::exception &error) {
    std::cerr << "error: " << sample.name << ": " << error.what() << '\n';
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

Rival::~Rival() {
  // Younger processes have inherited this end, so closing it would not be noticed.
  shutdown(socket, SHUT_RDWR);
  close(socket);
  waitpid(process, nullptr, 0);
}

void Rival::awaitReady() const { receive<Signal>(socket); }

void Rival::start(const Turn &turn) const { send(socket, turn); }

Rival::Score Rival::awaitScore() const { return receive<Score>(socket); }

void Rival::startChecking() const { send(socket, Signal()); }

} // namespace bench

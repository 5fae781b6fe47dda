#include "runtime/cluster/Post.h"

#include "runtime/cluster/Archive.h"
#include "runtime/support/Process.h"
#include "runtime/support/Settings.h"
#include "runtime/support/Text.h"

#include <thread>
#include <unistd.h>

namespace memcuda::cluster {
namespace {

using namespace std::chrono_literals;

bool isLast(const Message &message) {
  return std::holds_alternative<Stop>(message) || std::holds_alternative<Report>(message);
}

} // namespace

void Post::open(Handler handler) {
  network.listen([this, handler = std::move(handler)](int from, const std::string &bytes) {
    receive(from, bytes, handler);
  });
}

void Post::receive(int from, std::string_view bytes, const Handler &handler) {
  Letter letter = {from};
  decode(bytes, letter.message);
  if (const auto *failure = std::get_if<Failure>(&letter.message))
    fail(from, "has failed: " + failure->text);
  bool isHandled = std::holds_alternative<Alive>(letter.message) || (handler && handler(letter));
  std::scoped_lock lock(mutex);
  peers[from].silence = 0;
  if (isLast(letter.message))
    peers[from].isWatched = false;
  if (isHandled)
    return;
  letters.push_back(std::move(letter));
  ++waiting;
  arrived.notify_one();
}

void Post::send(int to, Message message) {
  bool isFinal = isLast(message);
  std::string bytes = encode(std::move(message));
  std::scoped_lock lock(mutex);
  if (!peers[to].hasLastMessage)
    network.post(to, std::move(bytes));
  peers[to].hasLastMessage = peers[to].hasLastMessage || isFinal;
}

Post::Letter Post::take() {
  std::unique_lock lock(mutex);
  arrived.wait(lock, [&] { return !letters.empty(); });
  Letter letter = std::move(letters.front());
  letters.pop_front();
  --waiting;
  return letter;
}

void Post::nameHost(int rank, std::string host) {
  std::scoped_lock lock(mutex);
  peers[rank].host = std::move(host);
}

void Post::startWatching() {
  std::scoped_lock lock(mutex);
  for (int rank = 0; rank < network.size(); ++rank)
    peers[rank].isWatched = (rank == 0) != (network.rank() == 0);
  startThread([this, timeout = settings().rankTimeout] { watch(timeout); }).detach();
}

void Post::watch(double timeout) {
  // Silence is counted in beats, so a job that is suspended as a whole goes on afterwards.
  constexpr std::chrono::duration<double> beat = 250ms;
  for (;;) {
    std::this_thread::sleep_for(beat);
    for (int rank = 0; rank < network.size(); ++rank) {
      if ((rank == 0) == (network.rank() == 0))
        continue;
      send(rank, Alive());
      std::unique_lock lock(mutex);
      double silence = peers[rank].isWatched ? peers[rank].silence += beat.count() : 0;
      lock.unlock();
      if (timeout > 0 && silence > timeout + beat.count())
        fail(rank, "has not answered for " + timeText(timeout) + " (MEMCUDA_RANK_TIMEOUT)");
    }
  }
}

void Post::fail(int rank, const std::string &text) {
  // Rank 0 has the program's output to save, so it is given the time to end the job itself.
  if (rank != 0 && rank == network.rank()) {
    send(0, Failure{text});
    std::this_thread::sleep_for(5s);
  }
  std::unique_lock lock(mutex);
  std::string host = peers[rank].host.empty() ? "" : " on " + peers[rank].host;
  lock.unlock();
  // The program may be stuck in the middle of a call that prints.
  if (ftrylockfile(stdout) == 0)
    std::fflush(stdout);
  dprintf(STDERR_FILENO, "memcuda: error: rank %d%s %s\n", rank, host.c_str(), text.c_str());
  network.abort();
}

} // namespace memcuda::cluster

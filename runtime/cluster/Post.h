// This rank's messages, and its watch over the ranks that it depends on.
#pragma once

#include "runtime/cluster/Messages.h"
#include "runtime/cluster/Network.h"

#include <condition_variable>
#include <deque>

namespace memcuda::cluster {

/// Any thread may use it. It is never destroyed.
class Post {
public:
  struct Letter {
    int from;
    Message message;
  };

  /// Called on the network's thread. What it returns true for is not kept for `take`.
  using Handler = std::function<bool(const Letter &)>;

  explicit Post(Network &network) : network(network), peers(network.size()) {}

  void open(Handler handler);
  void send(int to, Message message);
  bool hasMail() const { return waiting > 0; }
  /// Waits for the next.
  Letter take();

  /// From now on, a rank that is silent for too long ends the job. Rank 0 watches all the others,
  /// and they watch rank 0.
  void startWatching();
  void nameHost(int rank, std::string host);

  /// Ends the job, and says that `rank` is the cause.
  [[noreturn]] void fail(int rank, const std::string &text);

  Network &network;

private:
  struct Peer {
    std::string host;
    bool isWatched = false;
    /// Nothing follows the last message, which would never be received.
    bool hasLastMessage = false;
    double silence = 0;
  };

  void receive(int from, std::string_view bytes, const Handler &handler);
  [[noreturn]] void watch(double timeout);

  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<Letter> letters;
  std::atomic<size_t> waiting = 0;
  std::vector<Peer> peers;
};

} // namespace memcuda::cluster

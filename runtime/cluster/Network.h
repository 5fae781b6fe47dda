// What the optional cluster library gives the runtime. It is all that the runtime knows of MPI.
#pragma once

#include "runtime/scheduling/Spread.h"

#include <cstddef>
#include <string>

namespace memcuda::cluster {

/// Any thread may use it, and nothing waits. A failure ends the job.
class Network {
public:
  using Pieces = std::vector<std::span<std::byte>>;
  /// These are called on the network's own thread.
  using Done = std::function<void()>;
  using Listener = std::function<void(int from, std::string message)>;

  virtual ~Network() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Messages from one rank to another arrive in order, once there is a listener.
  virtual void post(int to, std::string message) = 0;
  virtual void listen(Listener listener) = 0;

  /// The two ends give the same label, and pieces of the same sizes, which may be any. They may do
  /// so in another order than for other labels.
  virtual void send(int to, uint64_t label, Pieces pieces, Done done) = 0;
  virtual void receive(int from, uint64_t label, Pieces pieces, Done done) = 0;

  /// Waits until all has been sent, and until the other ranks close theirs.
  virtual void close() = 0;
  /// Ends every rank, with a status that is not 0.
  [[noreturn]] virtual void abort() = 0;

  /// Null where METIS is not installed.
  virtual scheduling::Cutter cutter() = 0;
};

} // namespace memcuda::cluster

namespace memcuda::abi {
inline namespace v1 {

/// Just before `main`. It returns only on rank 0. The network must last as long as the process.
void joinCluster(cluster::Network &network);
/// For a program that ends without `exit`, and so without its handlers.
void leaveCluster();

} // namespace v1
} // namespace memcuda::abi

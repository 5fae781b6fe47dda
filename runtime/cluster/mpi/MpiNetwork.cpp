// One thread makes every MPI call, and keeps the messages moving while the others compute.
#include "runtime/cluster/mpi/MpiNetwork.h"

#include "runtime/cluster/Metis.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <future>
#include <mpi.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <utility>

namespace memcuda::cluster {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// MPI counts in an int, and a rank that copies a longer piece at once would seem to be silent.
constexpr size_t longestPiece = 64 << 20;
constexpr size_t shortTransfer = 128 << 10;
constexpr int postTag = 0;

class MpiNetwork : public Network {
public:
  MpiNetwork() {
    std::future<void> start = started.get_future();
    thread = std::thread([this] { run(); });
    start.wait();
  }

  int rank() const override { return ownRank; }
  int size() const override { return ranks; }

  void post(int to, std::string message) override {
    auto text = std::make_shared<std::string>(std::move(message));
    defer([=, this] {
      // Only a timeline is long, and that is limited to far less than an int can count.
      check(MPI_Isend(text->data(), static_cast<int>(text->size()), MPI_BYTE, to, postTag,
                      MPI_COMM_WORLD, &track(to, whenAllOver([text] {}))),
            to);
    });
  }

  void listen(Listener chosen) override {
    defer([this, chosen = std::move(chosen)] { listener = chosen; });
  }

  void send(int to, uint64_t label, Pieces pieces, Done done) override {
    transfer(MPI_Issend, MPI_Isend, to, label, std::move(pieces), std::move(done));
  }

  void receive(int from, uint64_t label, Pieces pieces, Done done) override {
    transfer(MPI_Irecv, MPI_Irecv, from, label, std::move(pieces), std::move(done));
  }

  void close() override {
    defer([this] { isClosing = true; });
    thread.join();
  }

  [[noreturn]] void abort() override {
    auto endAll = [] { MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); };
    if (isNetworkThread)
      endAll();
    defer(endAll);
    // The launcher also ends a job of which one rank has gone.
    std::this_thread::sleep_for(5s);
    std::abort();
  }

  scheduling::Cutter cutter() override { return hasMetis() ? cutWithMetis : nullptr; }

private:
  /// Its last owner calls a function.
  using Completion = std::shared_ptr<void>;

  struct Flight {
    int peer;
    Completion completion;
  };

  static Completion whenAllOver(Done done) {
    return {nullptr, [done = std::move(done)](void *) { done(); }};
  }

  void defer(std::function<void()> call) {
    std::scoped_lock lock(mutex);
    deferred.push_back(std::move(call));
    woken.notify_one();
  }

  MPI_Request &track(int peer, Completion completion) {
    flights.push_back({peer, std::move(completion)});
    return requests.emplace_back(MPI_REQUEST_NULL);
  }

  /// Messages with one tag arrive in order, so the pieces need no numbers.
  template <class Start>
  void transfer(Start meet, Start start, int peer, uint64_t label, Pieces pieces, Done done) {
    defer([=, this, pieces = std::move(pieces), done = std::move(done)] {
      int tag = 1 + static_cast<int>(label % highestTag);
      size_t total = 0;
      for (std::span<std::byte> piece : pieces)
        total += piece.size();
      Completion completion = whenAllOver(done);
      // An empty message that ends when the two ends meet tells both that the bytes are moving.
      if (total > shortTransfer)
        check(meet(nullptr, 0, MPI_BYTE, peer, tag, MPI_COMM_WORLD,
                   &track(peer, whenAllOver([=, this] { hurry(completion, total); }))),
              peer);
      for (std::span<std::byte> rest : pieces) {
        while (!rest.empty()) {
          size_t bytes = std::min(rest.size(), longestPiece);
          check(start(rest.data(), static_cast<int>(bytes), MPI_BYTE, peer, tag, MPI_COMM_WORLD,
                      &track(peer, completion)),
                peer);
          rest = rest.subspan(bytes);
        }
      }
    });
  }

  /// A long transfer moves only while both ends poll. A slow network's buffers bridge the pauses.
  void hurry(const Completion &transfer, size_t bytes) {
    constexpr auto perByte = 1ns;
    constexpr auto otherEndsPause = 200us;
    Clock::time_point from = moving.empty() ? Clock::now() + otherEndsPause : hurryUntil;
    hurryUntil = std::max(from, Clock::now()) + static_cast<int64_t>(bytes) * perByte;
    moving.push_back(transfer);
  }

  bool isInHurry() {
    std::erase_if(moving, [](const std::weak_ptr<void> &transfer) { return transfer.expired(); });
    return !moving.empty() && Clock::now() < hurryUntil;
  }

  void check(int status, int peer) {
    if (status == MPI_SUCCESS)
      return;
    std::array<char, MPI_MAX_ERROR_STRING> text = {};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    std::string other = peer == MPI_ANY_SOURCE ? "the others" : "rank " + std::to_string(peer);
    dprintf(STDERR_FILENO, "memcuda: error: rank %d has lost touch with %s: %s\n", ownRank,
            other.c_str(), text.data());
    abort();
  }

  void initialise() {
    isNetworkThread = true;
    pthread_setname_np(pthread_self(), "memcuda MPI");
    // The program's signals are for its own threads. MPI's threads inherit this.
    sigset_t blocked;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

    int provided = 0;
    PMPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &ownRank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *bound = nullptr;
    int hasBound = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void *>(&bound), &hasBound);
    highestTag = *bound;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  }

  /// Linux, from 6.12 on, lets a thread with a short time slice displace others as soon as it
  /// wakes.
  static void askForShortSlices() {
    struct Attributes {
      uint32_t size = sizeof(Attributes);
      uint32_t policy = SCHED_OTHER;
      uint64_t flags = 0;
      int32_t nice = getpriority(PRIO_PROCESS, 0);
      uint32_t priority = 0;
      uint64_t sliceNanoseconds = 100'000;
      std::array<uint64_t, 2> deadlines = {};
    } attributes;
    if (sched_getscheduler(0) == SCHED_OTHER)
      syscall(SYS_sched_setattr, 0, &attributes, 0);
  }

  bool makeDeferredCalls() {
    std::unique_lock lock(mutex);
    std::vector<std::function<void()>> calls = std::exchange(deferred, {});
    lock.unlock();
    for (const std::function<void()> &call : calls)
      call();
    return !calls.empty();
  }

  bool deliverPost() {
    int hasAny = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status = {};
    if (listener)
      check(MPI_Improbe(MPI_ANY_SOURCE, postTag, MPI_COMM_WORLD, &hasAny, &message, &status),
            MPI_ANY_SOURCE);
    if (hasAny == 0)
      return false;
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    std::string text(bytes, '\0');
    check(MPI_Mrecv(text.data(), bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE), status.MPI_SOURCE);
    listener(status.MPI_SOURCE, std::move(text));
    return true;
  }

  bool endFlights() {
    if (requests.empty())
      return false;
    indices.resize(requests.size());
    statuses.resize(requests.size());
    int count = 0;
    int result = MPI_Testsome(static_cast<int>(requests.size()), requests.data(), &count,
                              indices.data(), statuses.data());
    for (int ended = 0; result == MPI_ERR_IN_STATUS && ended < count; ++ended)
      check(statuses[ended].MPI_ERROR, flights[indices[ended]].peer);
    check(result, MPI_ANY_SOURCE);
    if (count == 0)
      return false;
    for (size_t index = requests.size(); index-- > 0;) {
      if (requests[index] != MPI_REQUEST_NULL)
        continue;
      std::swap(requests[index], requests.back());
      std::swap(flights[index], flights.back());
      requests.pop_back();
      flights.pop_back();
    }
    return true;
  }

  /// MPI cannot sleep until something arrives, and polling all the time would take a core from the
  /// kernels. One message is often followed by another, so the pauses start short. To yield would
  /// put this thread behind a kernel's whole time slice, where one that sleeps goes first.
  void pause(Clock::duration idle) {
    std::unique_lock lock(mutex);
    woken.wait_for(lock, std::clamp<Clock::duration>(idle / 2, 40us, longestPause),
                   [&] { return !deferred.empty(); });
  }

  /// Waking takes some 20 µs of a core, which a rank with many can afford more often.
  static Clock::duration findLongestPause() {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    return std::clamp<Clock::duration>(2000us / count, 100us, 1000us);
  }

  void run() {
    initialise();
    askForShortSlices();
    started.set_value();
    for (Clock::time_point lastBusy = Clock::now(); !isClosing || !requests.empty();) {
      bool isBusy = makeDeferredCalls();
      isBusy = deliverPost() || isBusy;
      if (endFlights() || isBusy || isInHurry())
        lastBusy = Clock::now();
      else
        pause(Clock::now() - lastBusy);
    }
    MPI_Finalize();
  }

  static inline thread_local bool isNetworkThread = false;

  std::promise<void> started;
  int ownRank = 0;
  int ranks = 1;
  uint64_t highestTag = 1;

  std::mutex mutex;
  std::condition_variable woken;
  std::vector<std::function<void()>> deferred;

  // Only the thread uses these.
  Listener listener;
  std::vector<MPI_Request> requests;
  std::vector<Flight> flights;
  std::vector<int> indices;
  std::vector<MPI_Status> statuses;
  bool isClosing = false;
  /// Long transfers whose ends have met, and when they should be over.
  std::vector<std::weak_ptr<void>> moving;
  Clock::time_point hurryUntil;
  const Clock::duration longestPause = findLongestPause();

  std::thread thread;
};

} // namespace

Network &startMpi() { return *new MpiNetwork; }

} // namespace memcuda::cluster

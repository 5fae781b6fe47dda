// The start and the end of a job.
#include "runtime/cluster/Allotments.h"
#include "runtime/cluster/RankStore.h"
#include "runtime/cluster/Service.h"
#include "runtime/launch/Machine.h"
#include "runtime/launch/Registry.h"
#include "runtime/spread/Gpus.h"
#include "runtime/support/Cores.h"
#include "runtime/support/Failure.h"
#include "runtime/tasks/Failures.h"

#include <fstream>
#include <sstream>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace memcuda::cluster {
namespace {

struct Membership {
  explicit Membership(Network &network) : post(network) {}

  Post post;
  Ranks ranks{post};
  std::vector<int64_t> nanosecondsAhead;
  const pid_t process = getpid();
  /// Only rank 0 has others to dismiss, and only once they have started.
  std::atomic<bool> isOver = true;
};

Membership *job = nullptr;

/// Of the program's file, and of the kernels in its libraries.
uint64_t fingerprint() {
  std::ostringstream bytes;
  bytes << std::ifstream("/proc/self/exe", std::ios::binary).rdbuf() << registry::sealUnits();
  return std::hash<std::string_view>()(bytes.view());
}

/// Another binary might not understand any message, so this comes first, and never changes.
void compareBinaries(Post &post) {
  Network &network = post.network;
  std::vector<uint64_t> prints(network.size(), fingerprint());
  auto exchange = [&](int peer, uint64_t &value, bool sends) {
    std::promise<void> end;
    Network::Pieces pieces = {std::as_writable_bytes(std::span(&value, 1))};
    (network.*(sends ? &Network::send : &Network::receive))(peer, 0, pieces,
                                                            [&] { end.set_value(); });
    end.get_future().wait();
  };
  if (network.rank() != 0) {
    exchange(0, prints[0], /*sends=*/true);
    return exchange(0, prints[0], /*sends=*/false);
  }
  for (int rank = 1; rank < network.size(); ++rank) {
    exchange(rank, prints[rank], /*sends=*/false);
    if (prints[rank] != prints[0])
      post.fail(rank, "runs another binary than rank 0; give every rank the same program and the "
                      "same libraries");
  }
  for (int rank = 1; rank < network.size(); ++rank)
    exchange(rank, prints[0], /*sends=*/true);
}

Hello introduction() {
  utsname system = {};
  uname(&system);
  const char *visible = std::getenv("CUDA_VISIBLE_DEVICES");
  return {system.nodename, allowedCores(), visible ? visible : ""};
}

void takeAllotment(const Allotment &allotment) {
  Settings &own = settingsToChange();
  if (const char *threads = std::getenv("MEMCUDA_THREADS"); !threads || !*threads)
    own.threads = std::min(own.threads, allotment.cores);
  spread::allotGpus(allotment.gpuTurn, allotment.gpuSharers);
}

/// Those that name a file, or depend on the host, are each rank's own affair.
std::vector<std::string> variablesToShare() {
  std::vector<std::string> variables;
  for (const char *name :
       {"MEMCUDA_GPU", "MEMCUDA_GPUS", "MEMCUDA_CPU_SHARE", "MEMCUDA_CHUNK_BYTES",
        "MEMCUDA_RANK_MEMORY", "MEMCUDA_RANK_TIMEOUT", "MEMCUDA_SEED"})
    if (const char *value = std::getenv(name))
      variables.push_back(std::string(name) + "=" + value);
  return variables;
}

void adoptSettings(const Welcome &welcome, int rank) {
  for (const std::string &variable : welcome.variables) {
    size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), &variable[equals + 1], /*replace=*/0);
  }
  for (const char *name : {"MEMCUDA_STATS", "MEMCUDA_TRACE", "MEMCUDA_PLAN", "MEMCUDA_CHECK"})
    unsetenv(name);
  Settings &own = settingsToChange() = readSettings(std::getenv);
  if (!own.error.empty())
    throw std::runtime_error(own.error);
  own.rank = rank;
  // This rank records them, and rank 0 writes them.
  own.statsFile = welcome.wantsStatistics ? "-" : "";
  own.traceFile = welcome.wantsTimeline ? "-" : "";
  takeAllotment(welcome.allotment);
}

Ready readiness(const Allotment &allotment) {
  // The other half is for its buffers, and for the system.
  Ready ready = {.threads = Machine::get().executor.threads(),
                 .memoryBytes = std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2 /
                                             allotment.ranksOnHost,
                                         settings().rankMemory)};
  // A batch system may have limited them.
  rlimit addresses = {};
  getrlimit(RLIMIT_AS, &addresses);
  ready.addressBytes =
      static_cast<int64_t>(std::min<rlim_t>(addresses.rlim_cur, allMemory.end) / 2);
  for (int gpu : spread::allottedGpus())
    ready.gpus.push_back({gpuMode() == GpuMode::Cuda ? std::optional(uuidOf(gpu)) : std::nullopt,
                          spread::powerOf(gpu)});
  return ready;
}

[[noreturn]] void workForRank0(Post &post) {
  int rank = post.network.rank();
  std::exception_ptr failure = failureOf([&] {
    post.open(nullptr);
    post.send(0, introduction());
    auto welcome = std::get<Welcome>(post.take().message);
    adoptSettings(welcome, rank);
    post.startWatching();
    spread::selectAllottedGpu();
    post.send(0, readiness(welcome.allotment));
    serve(post);
  });
  if (failure)
    post.fail(rank, tasks::textOf(failure));
  post.network.close();
  // The program's destructors and handlers are rank 0's to run.
  std::_Exit(EXIT_SUCCESS);
}

/// One from each of the other ranks, in any order.
template <class Kind> std::vector<Kind> gather(Post &post) {
  std::vector<Kind> all(post.network.size());
  for (size_t count = 1; count < all.size(); ++count) {
    Post::Letter letter = post.take();
    all[letter.from] = std::get<Kind>(std::move(letter.message));
  }
  return all;
}

/// Returns the best of a few round trips, in seconds, and sets how far the rank's clock is ahead.
double ping(int rank, std::span<std::byte> payload, int64_t &nanosecondsAhead) {
  constexpr int trials = 5;
  Post &post = job->post;
  int64_t best = INT64_MAX;
  for (int trial = 0; trial < trials; ++trial) {
    std::promise<void> sent;
    int64_t start = nanosecondsNow();
    post.send(rank, Ping{std::ssize(payload)});
    post.network.send(rank, 0, {payload}, [&] { sent.set_value(); });
    int64_t there = std::get<Pong>(post.take().message).nanoseconds;
    if (int64_t trip = nanosecondsNow() - start; trip < best) {
      best = trip;
      nanosecondsAhead = there - (start + trip / 2);
    }
    sent.get_future().wait();
  }
  return static_cast<double>(best) / 1e9;
}

Ranks::Member measure(int rank, Ready ready, bool isOnSameHost) {
  static auto &payload = *new std::vector<std::byte>(2 * MiB);
  int64_t &ahead = job->nanosecondsAhead[rank];
  double longTrip = ping(rank, payload, ahead);
  double shortTrip = ping(rank, std::span(payload).first(1), ahead);
  ahead = isOnSameHost ? 0 : ahead;
  return {std::move(ready),
          static_cast<double>(payload.size()) / std::max(longTrip - shortTrip, longTrip / 2),
          shortTrip / 2};
}

void dismissRanks() {
  if (!job || getpid() != job->process || job->isOver.exchange(true))
    return;
  Ranks::publish(nullptr);
  Post &post = job->post;
  for (int rank = 1; rank < job->ranks.count(); ++rank)
    post.send(rank, Stop());
  std::vector<Report> reports = gather<Report>(post);
  for (const SiteRecord *site : allSites())
    rankTotals().front().counters += site->counters();
  for (int rank = 1; rank < job->ranks.count(); ++rank)
    mergeReport(rank, std::move(reports[rank]), job->nanosecondsAhead[rank]);
  post.network.close();
}

void endJob() {
  if (getpid() == job->process)
    residency::Locked()->end({});
  dismissRanks();
}

void leadJob(Post &post) {
  if (!settings().error.empty())
    post.fail(0, "cannot start: " + settings().error);
  post.open([](const Post::Letter &letter) {
    const auto *done = std::get_if<Done>(&letter.message);
    if (done)
      job->ranks.finish(letter.from, *done);
    return done != nullptr;
  });
  std::vector<Hello> hellos = gather<Hello>(post);
  hellos.front() = introduction();
  std::vector<Allotment> allotments = allot(hellos);
  int count = post.network.size();
  for (int rank = 0; rank < count; ++rank)
    post.nameHost(rank, hellos[rank].host);
  for (int rank = 1; rank < count; ++rank)
    post.send(rank, Welcome{variablesToShare(), allotments[rank], !settings().statsFile.empty(),
                            !settings().traceFile.empty()});
  post.startWatching();
  takeAllotment(allotments.front());

  std::vector<Ready> readies = gather<Ready>(post);
  job->nanosecondsAhead.resize(count);
  rankTotals().push_back({hellos.front().host, settings().threads});
  for (int rank = 1; rank < count; ++rank) {
    Ranks::Member member =
        measure(rank, std::move(readies[rank]), hellos[rank].host == hellos.front().host);
    rankTotals().push_back(
        {hellos[rank].host, member.ready.threads, member.bytesPerSecond, member.latency});
    job->ranks.admit(rank, std::move(member));
  }

  residency::Locked residence;
  residence->remote = new RankStore(job->ranks, *residence);
  // The check runs every launch on this process's own cores.
  Ranks::publish(settings().check ? nullptr : &job->ranks);
  std::atexit(endJob);
  std::at_quick_exit(dismissRanks);
  job->isOver = false;
}

} // namespace
} // namespace memcuda::cluster

void memcuda::abi::v1::joinCluster(cluster::Network &network) {
  using namespace cluster;
  job = new Membership(network);
  compareBinaries(job->post);
  if (network.rank() == 0)
    leadJob(job->post);
  else
    workForRank0(job->post);
}

void memcuda::abi::v1::leaveCluster() { cluster::dismissRanks(); }

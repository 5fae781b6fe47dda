#include "runtime/trace/Timeline.h"

#include "runtime/support/Sites.h"

#include <cinttypes>
#include <unordered_map>

namespace memcuda::trace {
namespace {

using Entry = Timeline::Entry;

/// Viewers group lanes by process, so each device poses as one.
constexpr int processesPerRank = 100;
int processOf(const Lane &lane) { return lane.rank * processesPerRank + lane.gpu + 2; }

class Writer {
public:
  Writer(std::FILE *file, const char *gpuName, const Timeline::Quote &quote, int64_t start,
         int ranks)
      : file(file), gpuName(gpuName), quote(quote), start(start), ranks(ranks),
        laneNumber(ranks * processesPerRank) {}

  /// In the order of their lanes.
  void writeEntry(const Entry &entry) {
    if (entry.lane != lane)
      beginLane(entry.lane);
    ActivityText text = textOf(entry.activity);
    const SiteText &site = textOfSite(entry.site);
    bool isStatement = entry.activity == Activity::Launch || entry.activity == Activity::Directive;
    bool hasSiteName = entry.site && (isStatement || entry.activity == Activity::Kernel);
    beginEvent("X", hasSiteName ? site.name : '"' + std::string(text.name) + '"');
    std::fprintf(file, R"(,"cat":"%s")", text.name);
    writeTime("ts", entry.period.begin - start);
    writeTime("dur", entry.period.end - entry.period.begin);

    std::string arguments;
    if (entry.site)
      arguments = site.arguments + R"(,"number":)" + std::to_string(entry.turn);
    if (text.unit)
      arguments += R"(,")" + std::string(text.unit) + R"(":)" + std::to_string(entry.amount);
    if (entry.routes != 0)
      arguments += R"(,"route":")" + routesText(entry.routes) + '"';
    std::fprintf(file, R"(,"args":{%s}})", arguments.empty() ? "" : arguments.c_str() + 1);
  }

  void writeCut(int64_t time) {
    beginEvent("i", R"("The timeline is full")");
    writeTime("ts", time - start);
    std::fputs(R"(,"s":"g"})", file);
  }

private:
  struct SiteText {
    std::string name;
    /// With a comma before each.
    std::string arguments;
  };

  const SiteText &textOfSite(const SiteRecord *site) {
    auto [known, isNew] = sites.try_emplace(site);
    if (site && isNew) {
      std::string name = quote(site->name());
      known->second = {name, R"(,"site":)" + quote(site->place()) +
                                 (site->isLaunch ? R"(,"kernel":)" : R"(,"directive":)") + name};
    }
    return known->second;
  }

  void beginEvent(const char *phase, const std::string &quotedName) {
    std::fprintf(file, "%s\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%u,\"name\":%s", separator, phase,
                 processOf(lane.value_or(Lane())), laneNumber, quotedName.c_str());
    separator = ",";
  }

  /// Exact, and whatever the program's locale.
  void writeTime(const char *key, int64_t nanoseconds) {
    std::fprintf(file, R"(,"%s":%)" PRId64 ".%03" PRId64, key, nanoseconds / 1000,
                 nanoseconds % 1000);
  }

  void writeName(const char *key, const std::string &name) {
    beginEvent("M", '"' + std::string(key) + '"');
    std::fprintf(file, R"(,"args":{"name":"%s"}})", name.c_str());
  }

  void beginLane(const Lane &next) {
    bool isNewDevice = !lane || processOf(*lane) != processOf(next);
    if (isNewDevice || lane->kind != next.kind)
      streams = 0;
    lane = next;
    ++laneNumber;
    std::string device = next.gpu < 0 ? "Host" : gpuName + (" " + std::to_string(next.gpu));
    if (isNewDevice)
      writeName("process_name",
                (ranks > 1 ? "Rank " + std::to_string(next.rank) + ": " : "") + device);
    writeName("thread_name", next.gpu < 0 ? nameOnHost(next) : device + " " + nameOnGpu(next));
    beginEvent("M", R"("thread_sort_index")");
    std::fprintf(file, R"(,"args":{"sort_index":%u}})", laneNumber);
  }

  static std::string nameOnHost(const Lane &next) {
    if (next.kind == Lane::Kind::Thread)
      return threadName(next.thread, next.number);
    return next.kind == Lane::Kind::Send ? "network send" : "network receive";
  }

  std::string nameOnGpu(const Lane &next) {
    if (next.kind == Lane::Kind::Upload)
      return "upload";
    if (next.kind == Lane::Kind::Download)
      return "download";
    if (next.kind == Lane::Kind::OwnStream)
      return "memcuda stream " + std::to_string(++streams);
    return next.number == 0 ? "default stream" : "stream " + std::to_string(++streams);
  }

  std::FILE *file;
  const char *gpuName;
  const Timeline::Quote &quote;
  int64_t start;
  int ranks;
  const char *separator = "";
  std::optional<Lane> lane;
  /// Above the processes' numbers, since a viewer takes a thread with one of those for a main one.
  unsigned laneNumber;
  unsigned streams = 0;
  std::unordered_map<const SiteRecord *, SiteText> sites;
};

} // namespace

std::string threadName(ThreadKind kind, uint64_t number) {
  switch (kind) {
  case ThreadKind::Main:
    return "main thread";
  case ThreadKind::Worker:
    return "memcuda worker " + std::to_string(number);
  case ThreadKind::Dispatcher:
    return "memcuda task dispatcher";
  case ThreadKind::Stage:
    return "memcuda stage " + std::to_string(number);
  case ThreadKind::Feeder:
    return "memcuda launcher for GPU " + std::to_string(number);
  case ThreadKind::CudaStart:
    return "memcuda CUDA start";
  case ThreadKind::Callback:
    return "stream callbacks " + std::to_string(number);
  default:
    return "thread " + std::to_string(number);
  }
}

/// Pages that are never written take no memory.
Timeline::Timeline(size_t capacity) : capacity(capacity) { entries.reserve(capacity); }

void Timeline::add(const Entry &entry) noexcept {
  if (full)
    return;
  std::scoped_lock lock(mutex);
  if (entries.size() < capacity)
    entries.push_back(entry);
  else if (!full.exchange(true))
    cutAt = nanosecondsNow();
}

std::vector<Entry> Timeline::arranged() const {
  std::unique_lock lock(mutex);
  std::vector<Entry> result = entries;
  lock.unlock();
  std::ranges::sort(result, [](const Entry &a, const Entry &b) {
    if (a.lane != b.lane)
      return a.lane < b.lane;
    if (a.lane.kind != Lane::Kind::Thread)
      return a.period.end < b.period.end;
    return std::pair(a.period.begin, b.period.end) < std::pair(b.period.begin, a.period.end);
  });
  for (size_t index = 1; index < result.size(); ++index) {
    const Entry &previous = result[index - 1];
    Entry &entry = result[index];
    if (entry.lane.kind != Lane::Kind::Thread && entry.lane == previous.lane)
      entry.period.begin = std::max(entry.period.begin, previous.period.end);
  }
  return result;
}

void Timeline::write(std::FILE *file, const char *gpuName, const Quote &quote) const {
  bool isCut = full;
  std::vector<Entry> all = arranged();
  int64_t start = isCut ? cutAt : INT64_MAX;
  for (const Entry &entry : all)
    start = std::min(start, entry.period.begin);

  std::fprintf(file,
               R"({"otherData":{"cut":%s,"most_spans":%zu,"untimed_gpu_spans":%)" PRIu64
               R"(},"traceEvents":[)",
               isCut ? "true" : "false", capacity, untimed.load());
  Writer writer(file, gpuName, quote, start, all.empty() ? 1 : all.back().lane.rank + 1);
  for (const Entry &entry : all)
    writer.writeEntry(entry);
  if (isCut)
    writer.writeCut(cutAt);
  std::fputs("\n]}\n", file);
}

} // namespace memcuda::trace

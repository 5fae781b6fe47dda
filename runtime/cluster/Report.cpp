#include "runtime/cluster/Report.h"

#include "runtime/launch/Machine.h"

namespace memcuda::cluster {

SiteName SiteName::of(const SiteRecord &site) {
  return {site.file, site.line, site.column, site.kernel, site.isLaunch};
}

SiteRecord &SiteName::record() const {
  abi::Site site = {file.c_str(), line, column, kernel.c_str()};
  return isLaunch ? recordOf(site) : recordOfDirective(site);
}

Report makeReport() {
  for (const std::shared_ptr<Station> &station : Machine::get().gpus())
    trace::forgetGpu(station->ordinal);
  Report report;
  for (const SiteRecord *site : allSites())
    report.sites.push_back(
        {SiteName::of(*site), addressOf(site), site->counters(), site->measures.summary().times});
  if (const trace::Timeline *timeline = trace::timeline())
    report.spans = timeline->arranged();
  return report;
}

void mergeReport(int rank, Report report, int64_t nanosecondsAhead) {
  std::map<Address, const SiteRecord *> records;
  for (const Report::Site &site : report.sites) {
    SiteRecord &record = site.name.record();
    records[site.address] = &record;
    rankTotals()[rank].counters += site.counters;
    // Rank 0 has counted these blocks as it sent them.
    Counters moved = site.counters;
    moved.blocksOnCpu = moved.blocksOnGpu = 0;
    record.add(moved);
    record.measures.addOtherRank(site.times);
  }
  for (trace::Timeline::Entry &span : report.spans) {
    span.lane.rank = rank;
    span.period = {span.period.begin - nanosecondsAhead, span.period.end - nanosecondsAhead};
    span.site = records[addressOf(span.site)];
    trace::timeline()->add(span);
  }
}

std::vector<RankTotals> &rankTotals() {
  static auto &totals = *new std::vector<RankTotals>;
  return totals;
}

} // namespace memcuda::cluster

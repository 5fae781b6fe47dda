// What a process announces, what it makes of other load, and where launches then go.
#include "runtime/sharing/CoreLoad.h"
#include "runtime/sharing/GpuLoad.h"
#include "runtime/sharing/Workload.h"
#include "runtime/split/History.h"

#include <gtest/gtest.h>

#include <sstream>

namespace memcuda::sharing {
namespace {

constexpr CoreSet sixteen = 0xffff;
constexpr int64_t millisecond = 1'000'000;

Notice busyOn(double cores, CoreSet affinity = sixteen) {
  return {.affinity = affinity, .coresWanted = cores, .coresUsed = cores};
}

double coresBeside(const std::vector<Notice> &others, unsigned threads = 16, double unlisted = 0) {
  return fairCores(sixteen, threads, others, unlisted);
}

TEST(FairCores, AProgramAloneHasAllItsThreads) {
  for (unsigned threads : {1, 16, 77})
    EXPECT_EQ(coresBeside({}, threads), threads);
}

TEST(FairCores, WhatOneDoesNotWantIsSharedByTheRest) {
  EXPECT_EQ(coresBeside({busyOn(16), busyOn(16), busyOn(16)}), 4);
  EXPECT_EQ(coresBeside({busyOn(16), busyOn(2), busyOn(0)}), 7);
  EXPECT_EQ(coresBeside({busyOn(16)}, 4), 4);
}

TEST(FairCores, ANewcomerKeepsMostOfItsShareBeforeItHasUsedAny) {
  Notice newcomer = busyOn(16);
  newcomer.coresUsed = 0;
  EXPECT_EQ(coresBeside({newcomer}), 10);
}

TEST(FairCores, OnlyCoresInCommonCount) {
  EXPECT_EQ(coresBeside({busyOn(16, sixteen << 16)}), 16);
  EXPECT_EQ(coresBeside({busyOn(4, 0xf << 14)}), 14);
}

TEST(FairCores, UnlistedLoadTakesAtMostOneShare) {
  EXPECT_EQ(coresBeside({}, 16, 3), 13);
  EXPECT_EQ(coresBeside({}, 16, 16), 8);
}

TEST(GpuShares, FollowTheUuidAndNotTheOrdinal) {
  Notice first;
  Notice second;
  first.gpus[0] = {{1}, {1, 0.25}};
  second.gpus[0] = {{2}, {1, 1}};
  second.gpus[3] = {{1}, {0.5, 0.25}};
  GpuShares shares = sharesOn({1}, std::array{first, second});
  EXPECT_EQ(shares.kernels, 1.5);
  EXPECT_EQ(shares.link, 0.5);
}

TEST(GpuShares, OwnKernelsAreNeverCounted) {
  EXPECT_EQ(shareOfOthers({{7, 0.75}, {8, 0.25}}, 8), 0.75);
  EXPECT_EQ(shareOfOthers({{7, 0.75}, {8, 0.25}}, std::nullopt), 0.25);
  EXPECT_EQ(shareOfOthers({{7, 1}}, std::nullopt), 0);
}

TEST(UnlistedLoad, ReadsOnlyItsOwnCoresAndNoNicedWork) {
  std::istringstream text("cpu  900 900 900 900\ncpu0 100 700 50 3 0\ncpu1 400 0 0 3 0\n"
                          "cpu2 30 0 20 3 0\nintr 5 5 5\n");
  EXPECT_EQ(busySeconds(text, 0b101) * static_cast<double>(sysconf(_SC_CLK_TCK)), 200);
}

/// After a second for each of these numbers of busy cores, of which `listed` are accounted for.
double unlistedAfter(const std::vector<double> &busyCores, double listed) {
  UnlistedLoad load;
  UnlistedLoad::Reading reading;
  load.add(reading);
  for (double busy : busyCores) {
    reading = {reading.clock + 1, reading.busy + busy, reading.listed + listed};
    load.add(reading);
  }
  return load.cores();
}

TEST(UnlistedLoad, CountsOnlyWhatLastsAndIsNotListed) {
  EXPECT_EQ(unlistedAfter({14, 14, 14}, 10), 4);
  EXPECT_EQ(unlistedAfter({16, 16, 16}, 15), 0);
  EXPECT_EQ(unlistedAfter({0, 9, 9}, 0), 0);
  EXPECT_EQ(unlistedAfter({9, 9, 9, 0}, 0), 0);
}

TEST(Claim, WorkThatWaitsForTheGpuWantsFewerCores) {
  Demand demand = {.threads = 16, .coreSeconds = 8, .gpuSeconds = 1, .linkSeconds = 0.5};
  EXPECT_EQ(Claim::of(demand, {.cores = 16}).cores, 8);
  EXPECT_EQ(Claim::of(demand, {.cores = 16, .gpuSlowdown = 4}).cores, 2);
  Claim shortOfCores = Claim::of(demand, {.cores = 2});
  EXPECT_EQ(shortOfCores.cores, 8);
  EXPECT_EQ(shortOfCores.gpu.kernels, 0.25);
}

Notice noticeOf(const Workload &workload, int64_t now) {
  Notice notice = {.affinity = sixteen};
  workload.describe(notice, now);
  return notice;
}

TEST(Workload, LongWorkIsAnnouncedUntilJustAfterItsEnd) {
  constexpr Claim claim = {5, {1, 0.5}};
  Workload workload;
  workload.begin(1, claim);
  workload.begin(-1, {2});
  EXPECT_EQ(noticeOf(workload, 0).coresWanted, 7);
  EXPECT_EQ(noticeOf(workload, 0).gpus[1].shares.link, 0.5);
  int64_t now = 100 * millisecond;
  workload.end(-1, {2}, now, /*isBrief=*/false, now);
  workload.end(1, claim, now, /*isBrief=*/false, now);
  EXPECT_EQ(noticeOf(workload, now).coresWanted, 5);
  EXPECT_TRUE(noticeOf(workload, now).isCredible(now + millisecond));
  EXPECT_FALSE(noticeOf(workload, now).isCredible(now + 20 * millisecond));
}

TEST(Workload, BriefWorkIsAnnouncedAsAnAverage) {
  Workload workload;
  for (int launch = 0; launch < 10; ++launch) {
    workload.begin(-1, {16});
    workload.end(-1, {16}, millisecond, /*isBrief=*/true, 0);
  }
  workload.endPeriod(40 * millisecond, /*busyGpus=*/0b100);
  EXPECT_EQ(noticeOf(workload, 1).coresWanted, 4);
  EXPECT_EQ(noticeOf(workload, 1).gpus[2].shares.kernels, 1);
  workload.endPeriod(40 * millisecond, 0);
  EXPECT_FALSE(noticeOf(workload, 1).isCredible(1));
}

/// 20 ms on the link, and `cpuSeconds` on sixteen idle cores.
Devices firstChoice(double cpuSeconds, Contention others, double stagingTime = 0) {
  History history;
  history.cpuBlock = cpuSeconds * 16 / 1e5;
  return history.choose({.blocks = 1e5,
                         .threads = 16,
                         .linkTime = 20e-3,
                         .stagingTime = stagingTime,
                         .canSplit = true,
                         .contention = others});
}

TEST(Placement, GoesWhereThereIsRoom) {
  EXPECT_EQ(firstChoice(20e-3, {.cores = 16}), Devices::Both);
  EXPECT_EQ(firstChoice(20e-3, {.cores = 2, .cpuSlowdown = 8}), Devices::Gpu);
  EXPECT_EQ(firstChoice(20e-3, {.cores = 16, .linkSlowdown = 8}), Devices::Cpu);
  EXPECT_NE(firstChoice(20e-3, {.cores = 4, .cpuSlowdown = 4, .linkSlowdown = 4}), Devices::Both);
}

TEST(Placement, ScarceCoresAreNotSpentOnStagingThatSavesLittle) {
  Contention crowd = {.cores = 2, .cpuSlowdown = 8};
  EXPECT_EQ(firstChoice(20e-3, crowd, 16 * 15e-3), Devices::Cpu);
  EXPECT_EQ(firstChoice(200e-3, crowd, 16 * 15e-3), Devices::Gpu);
}

TEST(Placement, ATimeHoldsForAnotherCrowd) {
  Load load = {.blocks = 1e5, .threads = 16, .contention = {.cores = 2, .cpuSlowdown = 8}};
  History history;
  history.cpuBlock = 1e-6;
  for (int run = 0; run < 3; ++run)
    history.record(Devices::Cpu, load, 80e-3);
  load.contention = {.cores = 8, .cpuSlowdown = 2};
  EXPECT_NEAR(history.timeOn(Devices::Cpu, load, 1e-6), 20e-3, 1e-9);
}

} // namespace
} // namespace memcuda::sharing

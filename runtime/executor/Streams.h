// Plans whose order CUDA keeps, so that the launching thread need not wait.
#pragma once

#include "runtime/executor/Executor.h"

namespace memcuda {

/// An order in which a plan's steps can go into queues.
std::vector<WorkId> streamOrder(const Plan &plan);

/// The most that a plan's steps stage: `Station::pieceBytes`, or `Station::streamPieceBytes`.
enum class Pieces { Small, Large };

/// Puts the plan into `stream`, and returns. Any library's wait for that stream covers it.
void enqueuePlan(Executor &executor, std::shared_ptr<const PlanRun> run, Pieces pieces,
                 Station &station, ProgramStream stream);

} // namespace memcuda

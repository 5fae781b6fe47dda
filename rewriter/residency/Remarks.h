// What the report says about data that stays on the GPU unasked.
#pragma once

#include "rewriter/residency/Stays.h"

namespace memcuda::unasked {

class Remarks {
public:
  Remarks(Guards &guards, HostFacts &facts);

  void addStay(const Stay &stay);
  void addRejection(const RejectedLoop &rejected);
  /// For each loop with a launch in a function where no Stay is sought.
  void rejectAll(const clang::Stmt *statement, const Obstacle &obstacle);

private:
  using Launches = llvm::SmallSetVector<LaunchFacts *, 4>;

  Launches launchesUnder(const clang::Stmt &statement);
  std::string adviceFor(llvm::ArrayRef<const clang::Stmt *> statements);
  bool isInRegion(const clang::Stmt &statement) const;
  std::string subjectFor(const clang::Stmt &statement) const;
  std::string lineOf(clang::SourceLocation location) const;
  void add(const Launches &launches, const std::string &text);

  Guards &guards;
  Program &program;
  llvm::DenseMap<const LaunchDirective *, LaunchFacts *> sites;
};

} // namespace memcuda::unasked

// What the compiler tells the user about launches, once it has seen both sides of a file.
#pragma once

#include "rewriter/sites/LaunchSite.h"
#include "rewriter/unit/DeviceUnit.h"

#include "llvm/Support/SourceMgr.h"

namespace memcuda {

/// Prints diagnostics as Clang does, with the source line.
class Diagnostics {
public:
  explicit Diagnostics(llvm::raw_ostream &out) : out(out) {}

  void print(const abi::SourceLine &where, llvm::SourceMgr::DiagKind kind, const llvm::Twine &text,
             bool showSource = true);

private:
  llvm::raw_ostream &out;
  llvm::SourceMgr sources;
  llvm::StringMap<unsigned> buffers;
};

/// Returns false, after errors, if a launch needs a kernel that Clang could not read.
bool checkLaunches(llvm::ArrayRef<LaunchSite> sites, const DeviceUnit &unit,
                   Diagnostics &diagnostics);

/// Warns of each launch that may fail, or run in place on the CPU. `unit` may be null.
void warnAboutLaunches(llvm::ArrayRef<LaunchSite> sites, const DeviceUnit *unit,
                       Diagnostics &diagnostics);

/// `--memcuda-report`: a remark for each launch, and for each kernel that has none in this file.
void reportLaunches(llvm::ArrayRef<LaunchSite> sites, const DeviceUnit *unit,
                    Diagnostics &diagnostics);

} // namespace memcuda

#include "rewriter/unit/Report.h"

#include "rewriter/accesses/AccessText.h"
#include "rewriter/accesses/UserLine.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace memcuda {
namespace {

std::optional<size_t> indexOf(const DeviceUnit *unit, StringRef symbol) {
  for (size_t index = 0; unit && index < unit->table().kernels.size(); ++index)
    if (unit->kernel(index).function->getName() == symbol)
      return index;
  return std::nullopt;
}

/// A kernel's pointer as one launch passes it.
PointerArgument argumentFor(const abi::KernelTable &table, const abi::Pointer &pointer,
                            const LaunchSite &site, const LaunchInstance &instance) {
  unsigned offset = pointer.offset - table.parameters[pointer.parameter].offset;
  for (const PointerArgument &argument : instance.pointers)
    if (argument.parameter == pointer.parameter && argument.offset == offset)
      return argument;
  return {.spelling = pointer.name, .where = site.where};
}

auto accessesThrough(const abi::KernelTable &table, size_t pointer) {
  return make_filter_range(
      table.accesses, [pointer](const abi::Access &access) { return access.pointer == pointer; });
}

std::string unreadText(const UnreadFunction &function, const std::string &consequence) {
  return "Clang cannot read '" + function.name + "'" + consequence + ": " + function.error;
}

struct Problem {
  std::string warning;
  std::string note;
  abi::SourceLine where;
};

/// Why a host pointer keeps its launch off the GPU.
std::optional<Problem> problemWith(const abi::KernelTable &table, size_t index,
                                   const PointerArgument &argument) {
  const abi::Pointer &pointer = table.pointers[index];
  if (argument.bound == Bound::NotNeeded)
    return std::nullopt;
  std::string name = "'" + argument.spelling + "'";
  std::string outcome = ", so on host memory this launch runs in place on the CPU";
  if (pointer.escapes)
    return Problem{"the kernel stores or exposes the address in " + name + outcome,
                   "it does so here", pointer.escapesAt};

  auto accesses = accessesThrough(table, index);
  if (auto indirect = find_if(accesses, std::mem_fn(&abi::Access::indirect));
      indirect != accesses.end() && argument.targets.empty())
    return Problem{"nothing bounds the accesses through pointers loaded from " + name +
                       ", so this launch runs in place on the CPU unless they are device pointers; "
                       "list their targets in 'in' or 'inout' clauses",
                   "one is here", indirect->where};
  auto unbounded =
      find_if(accesses, [](auto &access) { return !access.bounded && !access.indirect; });
  if (unbounded == accesses.end() || argument.bound != Bound::None)
    return std::nullopt;
  bool onlyReads =
      all_of(accesses, [](auto &access) { return access.kind == abi::AccessKind::Read; });
  return Problem{"nothing bounds the accesses through " + name + outcome + "; add '" +
                     (onlyReads ? "in(" : "inout(") + argument.spelling + "[0:count])'",
                 "the index of this access is not known before the kernel runs", unbounded->where};
}

class Reporter {
public:
  Reporter(const DeviceUnit &unit, size_t index, Diagnostics &diagnostics)
      : unit(unit), index(index), table(unit.table().kernels[index]), diagnostics(diagnostics) {}

  /// `site` and `instance` are null for a kernel on its own.
  void report(const abi::SourceLine &where, const LaunchSite *site,
              const LaunchInstance *instance) {
    std::optional<Problem> problem;
    bool followsTable = false;
    std::vector<std::string> lines;
    for (auto [number, pointer] : enumerate(table.pointers)) {
      PointerArgument argument;
      if (site)
        argument = argumentFor(table, pointer, *site, *instance);
      if (site && !problem)
        problem = problemWith(table, number, argument);
      describePointer(number, argument, lines);
      if (argument.bound != Bound::NotNeeded && !argument.targets.empty() &&
          any_of(accessesThrough(table, number), std::mem_fn(&abi::Access::indirect))) {
        followsTable = true;
        lines.push_back(pointer.name + ": the pointers loaded from it are bounded by the clauses " +
                        argument.targets);
      }
    }
    for (uint32_t variable : table.usedVariables)
      lines.push_back(variableName(*unit.variables()[variable]) +
                      (is_contained(table.writtenVariables, variable)
                           ? ": a variable that it may write"
                           : ": a variable that it only reads"));
    if (problem)
      lines.push_back("chunked: no; on host memory it runs in place on the CPU, because of " +
                      lineText(problem->where));
    else if (followsTable)
      lines.emplace_back("chunked: no; it runs whole, and the GPU works in place on the targets of "
                         "host pointers that it loads");
    else if (table.chunkObstacle)
      lines.push_back("chunked: no; it runs whole, because it uses " +
                      obstacleText(table.chunkObstacle));
    else
      lines.emplace_back("chunked: yes");
    describeCpu(problem || followsTable || table.chunkObstacle, lines);
    if (site && site->tunes && table.shapeObstacle)
      lines.push_back("tuned: no; it keeps its shape, because it uses " +
                      obstacleText(table.shapeObstacle));
    else if (site && site->tunes)
      lines.emplace_back(site->hasFilter ? "tuned: no; it keeps its shape, because it has a filter"
                                         : "tuned: yes");

    if (table.deviceTie)
      lines.push_back("spread: no; it stays on the current GPU and rank, because it uses " +
                      obstacleText(table.deviceTie));

    std::string text =
        (site ? "launch of '" + instance->kernelName : "kernel '" + table.name) + "'";
    for (const std::string &line : lines)
      text += "\n  " + line;
    diagnostics.print(where, SourceMgr::DK_Remark, text, false);
  }

private:
  void describePointer(size_t number, const PointerArgument &argument,
                       std::vector<std::string> &lines) {
    constexpr size_t mostShown = 12;
    std::string name = table.pointers[number].name + ": ";
    size_t count = 0;
    bool unbounded = false;
    for (const abi::Access &access : accessesThrough(table, number)) {
      unbounded = unbounded || (!access.bounded && !access.indirect);
      if (++count <= mostShown || !access.bounded)
        lines.push_back(name +
                        accessText(table, unit.kernel(index).fields, unit.variables(), access) +
                        (access.bounded ? "" : ", unbounded at " + lineText(access.where)));
    }
    if (count == 0)
      return lines.push_back(name + "not accessed");
    if (count > mostShown)
      lines.push_back(name + std::to_string(count) + " accesses in all");
    std::string role = unbounded ? "bounded by " : "clipped to ";
    if (argument.bound == Bound::Clause)
      lines.push_back(name + role + "the clause " + argument.boundText);
    else if (argument.bound == Bound::Allocation)
      lines.push_back(name + role + "the allocation " + argument.boundText);
    else if (argument.bound == Bound::Kept && unbounded)
      lines.push_back(name + "bounded by the kept range " + argument.boundText +
                      ", which is the programmer's promise; MEMCUDA_CHECK=1 verifies it");
    else if (argument.bound == Bound::NotNeeded)
      lines.push_back(name + "not host memory; passed through");
  }

  /// A variable whose GPU copy the CPU version cannot share, or nothing.
  std::string confinedVariable() const {
    for (uint32_t number : table.usedVariables) {
      const GlobalVariable &variable = *unit.variables()[number];
      std::string name = "'" + variableName(variable) + "'";
      if (variable.hasAttribute(managedAttribute))
        return "the managed variable " + name;
      // The names of a function's statics are mangled with this prefix.
      if (variable.getName().starts_with("_ZZ") &&
          any_of(unit.table().kernels, [&](const abi::KernelTable &kernel) {
            return is_contained(kernel.writtenVariables, number);
          }))
        return "the static variable " + name;
    }
    return "";
  }

  void describeCpu(bool runsWhole, std::vector<std::string> &lines) const {
    if (table.cpuObstacle) {
      lines.push_back("split: no; it has no CPU version, because it uses " +
                      obstacleText(table.cpuObstacle));
      lines.emplace_back("vectorised: no; it has no CPU version");
      return;
    }
    if (std::string variable = confinedVariable(); !variable.empty())
      lines.push_back("split: no; where there is a real GPU it runs there, because it uses " +
                      variable);
    else
      lines.emplace_back(runsWhole ? "split: no; it cannot be chunked, but can run whole on the CPU"
                                   : "split: yes");
    if (const abi::Obstacle &obstacle = unit.vectorObstacle(index))
      lines.push_back("vectorised: no; it has " + obstacleText(obstacle));
    else
      lines.emplace_back("vectorised: yes");
  }

  const DeviceUnit &unit;
  size_t index;
  const abi::KernelTable &table;
  Diagnostics &diagnostics;
};

} // namespace

void Diagnostics::print(const abi::SourceLine &where, SourceMgr::DiagKind kind, const Twine &text,
                        bool showSource) {
  auto [buffer, isNew] = buffers.try_emplace(where.file, 0);
  if (isNew)
    if (auto file = MemoryBuffer::getFile(where.file))
      buffer->second = sources.AddNewSourceBuffer(std::move(*file), SMLoc());
  StringRef line;
  if (buffer->second != 0 && showSource)
    if (SMLoc start = sources.FindLocForLineAndColumn(buffer->second, where.line, 1);
        start.isValid())
      line =
          StringRef(start.getPointer()).take_until([](char c) { return c == '\n' || c == '\r'; });

  std::string place = where.file;
  if (where.line != 0)
    place += ":" + std::to_string(where.line) + ":" + std::to_string(std::max(where.column, 1U));
  if (line.empty())
    return SMDiagnostic(place, kind, text.str()).print(nullptr, out);
  int column = static_cast<int>(std::clamp<size_t>(where.column, 1, line.size())) - 1;
  SMDiagnostic(sources, SMLoc(), where.file, where.line, column, kind, text.str(), line, {})
      .print(nullptr, out);
}

bool checkLaunches(ArrayRef<LaunchSite> sites, const DeviceUnit &unit, Diagnostics &diagnostics) {
  if (unit.unreadFunctions().empty())
    return true;
  bool passed = true;
  for (const LaunchSite &site : sites) {
    auto lost = find_if(site.instances, [&](const LaunchInstance &instance) {
      return instance.isDefinedHere && !indexOf(&unit, instance.kernelSymbol);
    });
    if (lost == site.instances.end() || site.isAutomatic)
      continue;
    diagnostics.print(site.where, SourceMgr::DK_Error,
                      "memcuda cannot analyse '" + lost->kernelName +
                          "'; it reads kernels with Clang, which accepts a little less than nvcc");
    passed = false;
  }
  if (!passed)
    for (const UnreadFunction &function : unit.unreadFunctions())
      diagnostics.print(function.where, SourceMgr::DK_Note, unreadText(function, ""));
  return passed;
}

void warnOfFailure(const std::string &file, StringRef outcome, StringRef messages,
                   Diagnostics &diagnostics) {
  diagnostics.print({file}, SourceMgr::DK_Warning, outcome);
  for (StringRef line : split(messages, '\n')) {
    if (auto [place, text] = line.split("error: "); !text.empty())
      return diagnostics.print({place.rsplit(": ").first.str()}, SourceMgr::DK_Note, text);
  }
}

void warnAboutLaunches(const std::string &file, const HostRewrite &host, const DeviceUnit *unit,
                       Diagnostics &diagnostics) {
  if (!host.automaticFailure.empty())
    warnOfFailure(file,
                  "memcuda cannot rewrite the launches in this file that have no directive, so it "
                  "does not see their allocations",
                  host.automaticFailure, diagnostics);
  if (!unit)
    return;
  for (const UnreadFunction &function : unit->unreadFunctions())
    if (function.isKernel)
      diagnostics.print(function.where, SourceMgr::DK_Warning,
                        unreadText(function, ", so no annotated launch can use it"));
  for (const LaunchSite &site : host.sites) {
    // Instantiations of one launch usually have the same trouble.
    StringSet<> said;
    for (const LaunchInstance &instance : site.instances) {
      std::optional<size_t> index = indexOf(unit, instance.kernelSymbol);
      if (instance.isDefinedHere && (!index || unit->table().kernels[*index].symbol.empty()))
        diagnostics.print(site.where, SourceMgr::DK_Warning,
                          (site.isAutomatic
                               ? "this stays a plain launch, because memcuda cannot analyse '"
                               : "this launch will fail, because nvcc and Clang disagree about the "
                                 "name or the parameters of '") +
                              instance.kernelName + "'");
      for (const PointerArgument &argument : instance.pointers)
        if (!argument.shortLivedOwner.empty() && said.insert(argument.shortLivedOwner).second)
          diagnostics.print(argument.where, SourceMgr::DK_Warning,
                            "'" + argument.shortLivedOwner +
                                "' ends before this task is sure to; declare it before '#pragma "
                                "memcuda tasks', or wait for it with 'update host'");
      if (!index || site.onCpu)
        continue;
      const abi::KernelTable &table = unit->table().kernels[*index];
      for (auto [number, pointer] : enumerate(table.pointers)) {
        PointerArgument argument = argumentFor(table, pointer, site, instance);
        std::optional<Problem> problem = problemWith(table, number, argument);
        if (!problem || !said.insert(problem->warning).second)
          continue;
        diagnostics.print(argument.where, SourceMgr::DK_Warning, problem->warning);
        diagnostics.print(problem->where, SourceMgr::DK_Note, problem->note);
      }
    }
  }
}

void reportLaunches(ArrayRef<LaunchSite> sites, const DeviceUnit *unit, Diagnostics &diagnostics) {
  if (unit)
    for (const UnreadFunction &function : unit->unreadFunctions())
      if (!function.isKernel)
        diagnostics.print(function.where, SourceMgr::DK_Remark,
                          unreadText(function, ", so it counts as defined in another file"));
  std::vector<bool> launched(unit ? unit->table().kernels.size() : 0);
  for (const LaunchSite &site : sites) {
    for (const LaunchInstance &instance : site.instances) {
      if (std::optional<size_t> index = indexOf(unit, instance.kernelSymbol)) {
        launched[*index] = true;
        Reporter(*unit, *index, diagnostics).report(site.where, &site, &instance);
      } else {
        diagnostics.print(site.where, SourceMgr::DK_Remark,
                          "launch of '" + instance.kernelName +
                              "'\n  its footprint comes from the file that defines the kernel, and "
                              "is reported there",
                          false);
      }
    }
    for (const Remark &remark : site.residency)
      diagnostics.print(remark.where, SourceMgr::DK_Remark, remark.text);
  }
  for (size_t index = 0; index < launched.size(); ++index) {
    const Function &kernel = *unit->kernel(index).function;
    const DISubprogram *place = kernel.getSubprogram();
    if (!launched[index] && isUserFile(*kernel.getParent(), place->getFilename()))
      Reporter(*unit, index, diagnostics)
          .report({place->getFilename().str(), place->getLine()}, nullptr, nullptr);
  }
}

} // namespace memcuda

#include "rewriter/emission/PipelineCalls.h"

#include "rewriter/emission/AbiText.h"
#include "rewriter/emission/ResidencyCalls.h"

#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using llvm::formatv;

namespace memcuda {
namespace {

std::string pipelineName(size_t number) { return formatv("memcudaPipeline{0}", number); }

/// The stand-ins are plain variables with the numbers' own names, as OpenMP's pragmas need them.
std::string borrow(ArrayRef<std::string> numbers) {
  if (numbers.empty())
    return "";
  std::string text;
  for (const std::string &name : numbers)
    text += formatv(" auto &memcudaHome_{0} = {0};", name);
  text += R"text( { _Pragma("GCC diagnostic push"))text"
          R"text( _Pragma("GCC diagnostic ignored \"-Wshadow\""))text";
  for (const std::string &name : numbers)
    text += formatv(" auto {0} = memcudaHome_{0}; const {1}<decltype({0})> "
                    "memcudaBorrowed_{0}({0}, memcudaHome_{0});",
                    name, abiName("Borrowed"));
  return text + R"text( _Pragma("GCC diagnostic pop"))text";
}

class PipelineWriter {
public:
  PipelineWriter(const HostFacts &facts, size_t number, const TokenStream &stream,
                 TokenEdits &edits)
      : facts(facts), pipeline(facts.pipelines[number]), name(pipelineName(number)), stream(stream),
        edits(edits) {}

  void write() {
    writeLoop();
    for (const StageFacts &stage : pipeline.stages)
      writeStage(stage);
    for (const PipelineWait &wait : pipeline.waits)
      writeWait(wait);
    for (const TouchedElement &element : pipeline.elements)
      edits.wrap(element.range, announcement(element.isWritten), ")");
  }

private:
  const ResidencyFacts &factsOf(const ResidencyDirective *directive) const {
    return *std::ranges::find(facts.residency, directive, &ResidencyFacts::directive);
  }

  std::string announcement(bool isWritten) const {
    return name + (isWritten ? ".writing(" : ".reading(");
  }

  void writeLoop() {
    const ResidencyFacts &directive = factsOf(pipeline.directive);
    std::string opening =
        formatv("{{ {0} {1}({2}, {3});", abiName("Pipeline"), name, rangesObject(directive, stream),
                abiName(pipeline.overlaps ? "Pace::Overlapped" : "Pace::Sequential"));
    for (const BufferOwner &owner : pipeline.owners)
      opening += formatv(" {0}.confine({1}, {2}({3}));", name, owner.buffer,
                         abiName(owner.isHeap ? "heapBlockAround" : "extentOf"), owner.name);
    SourceLocation end = endOfStatement(directive, stream);
    edits.removePragma(pipeline.directive->extent);
    edits.wrap({pipeline.directive->extent.getBegin(), end}, opening, " }");
    std::string next = pipeline.copiedRange.empty()
                           ? ""
                           : " " + name + ".readingAll(" + pipeline.copiedRange + ");";
    edits.wrap({pipeline.bodyBegin, end}, "{ " + name + ".iterate(); ", next + " }");
  }

  /// Each call is followed by `separator`.
  std::string callsFor(const PipelineWait &wait, StringRef separator) const {
    std::string calls = wait.settles ? name + ".settle()" + separator.str() : "";
    for (const NamedObject &object : wait.objects)
      calls += "(void)" + announcement(object.isWritten) + object.text + ")" + separator.str();
    return calls;
  }

  bool isForStage(const PipelineWait &wait) const {
    return llvm::any_of(pipeline.stages, [&](const StageFacts &stage) {
      return stage.directive->extent.getBegin() == wait.range.getBegin();
    });
  }

  void writeWait(const PipelineWait &wait) {
    if (wait.isExpression)
      edits.wrap(wait.range, "(" + callsFor(wait, ", ") + "(", "))");
    else if (!isForStage(wait))
      edits.insertBefore(wait.range.getBegin(), callsFor(wait, "; "));
  }

  void writeStage(const StageFacts &stage) {
    const ResidencyFacts &directive = factsOf(stage.directive);
    SourceLocation pragma = stage.directive->extent.getBegin();
    size_t number = &directive - facts.residency.data();
    std::string scope = formatv("memcudaStage{0}", number);
    std::string ranges = rangesObject(directive, stream);
    for (const NamedObject &object : stage.shared)
      ranges += formatv(".naming({0}, {1})", object.text, object.isWritten);
    for (const std::string &container : stage.resized)
      ranges += formatv(".changing({0})", container);

    std::string shifts;
    std::set<unsigned> followed;
    for (const BufferUse &use : stage.uses) {
      std::string shift = formatv("memcudaCopy{0}_{1}", number, use.buffer);
      edits.wrap(use.range, use.isElement ? shift + ".element(" : shift + "(", ")");
      if (!followed.insert(use.buffer).second)
        continue;
      ranges += formatv(".following({0})", use.buffer);
      shifts += formatv(" const {0} {1}({2}{3}[{4}]);", abiName("Shift"), shift, scope,
                        stage.isDeferred ? "" : ".moves", use.buffer);
    }

    std::string opening = "{ ";
    for (const PipelineWait &wait : pipeline.waits)
      opening += wait.range.getBegin() == pragma ? callsFor(wait, "; ") : "";
    std::string closing = " }";
    if (stage.isDeferred) {
      opening +=
          formatv("{0}.defer({1}, [&{2}{3}](const {4} &{5}) mutable {{{6}{7}", name, ranges,
                  stage.captures.empty() ? "" : ", ", llvm::join(stage.captures, ", "),
                  abiName("Moves"), shifts.empty() ? "" : scope, shifts, borrow(stage.borrowed));
      closing = stage.borrowed.empty() ? " }); }" : " } }); }";
    } else {
      opening += formatv("{0} {1}({2}, {3});{4}", abiName("Stage"), scope, name, ranges, shifts);
    }
    edits.removePragma(stage.directive->extent);
    edits.wrap({pragma, endOfStatement(directive, stream)}, opening, closing);
  }

  const HostFacts &facts;
  const PipelineFacts &pipeline;
  const std::string name;
  const TokenStream &stream;
  TokenEdits &edits;
};

} // namespace

void addPipelineCalls(const HostFacts &facts, const TokenStream &stream, TokenEdits &edits) {
  for (size_t number = 0; number < facts.pipelines.size(); ++number)
    PipelineWriter(facts, number, stream, edits).write();
}

std::string pipelineOf(const LaunchDirective &launch, const HostFacts &facts) {
  for (const auto &[number, pipeline] : llvm::enumerate(facts.pipelines))
    if (llvm::is_contained(pipeline.launches, launch.statement))
      return pipelineName(number);
  return "";
}

} // namespace memcuda

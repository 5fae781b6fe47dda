#include "runtime/launch/Clauses.h"

#include "runtime/footprint/ByteSet.h"
#include "runtime/support/Links.h"

#include <map>
#include <mutex>

namespace memcuda {
namespace {

thread_local abi::Clauses *pendingLaunches = nullptr;
thread_local const abi::Loan *loans = nullptr;

struct HeapBlocks {
  std::mutex mutex;
  /// From begin to end. They are disjoint: a new block proves that those under it were freed.
  std::map<Address, Address> blocks;
};

HeapBlocks &heapBlocks() {
  static HeapBlocks &instance = *new HeapBlocks;
  return instance;
}

} // namespace

abi::Clauses *clausesOfToken(ProgramStream stream) {
  abi::Clauses *clauses = pendingLaunches;
  while (clauses && addressOf(clauses) != addressOf(stream))
    clauses = clauses->outer;
  return clauses;
}

const abi::Loan *innermostLoan() { return loans; }

namespace abi {
inline namespace v1 {

void noteHeapBlock(const volatile void *begin, Size bytes) noexcept {
  if (!begin)
    return;
  auto &[mutex, blocks] = heapBlocks();
  Address first = addressOf(begin);
  Address end = first + static_cast<Address>(bytes);
  std::scoped_lock lock(mutex);
  auto stale = blocks.lower_bound(first);
  if (stale != blocks.begin() && std::prev(stale)->second > first)
    --stale;
  blocks.erase(stale, blocks.lower_bound(std::max(end, first + 1)));
  blocks[first] = end;
}

Extent heapBlockAround(const volatile void *pointer) {
  auto &[mutex, blocks] = heapBlocks();
  std::scoped_lock lock(mutex);
  auto after = blocks.upper_bound(addressOf(pointer));
  if (after == blocks.begin() || std::prev(after)->second < addressOf(pointer))
    return {};
  auto [begin, end] = *std::prev(after);
  return {bytesAt(begin), static_cast<Size>(end - begin)};
}

Loan::Loan(Owner owner) noexcept : owner(owner), outer(loans) { loans = this; }

Loan::~Loan() { unlink<const Loan>(loans, this); }

Launch::Launch(const Site &site) : clauses(new Clauses{site}) {
  constexpr size_t usualPointers = 8;
  clauses->allocations.reserve(usualPointers);
  clauses->outer = pendingLaunches;
  pendingLaunches = clauses;
}

Launch::~Launch() {
  unlink(pendingLaunches, clauses);
  delete clauses;
}

Launch &Launch::device(Placement placement) {
  clauses->placement = placement;
  return *this;
}

Launch &Launch::async() {
  clauses->async = true;
  return *this;
}

Launch &Launch::tune() {
  clauses->tunes = true;
  return *this;
}

Launch &Launch::automatic() {
  clauses->isAutomatic = true;
  return *this;
}

Launch &Launch::condition(Condition condition) {
  clauses->filter = condition;
  return *this;
}

Launch &Launch::section(Intent intent, const char *text, Section section) {
  clauses->sections.push_back({intent, text, section});
  return *this;
}

Launch &Launch::blockSection(Intent intent, const char *text, const void *closure,
                             Section (*evaluate)(const void *, const Block &)) {
  clauses->sections.push_back({intent, text, {}, closure, evaluate});
  return *this;
}

Launch &Launch::allocation(unsigned parameter, Owner owner) {
  clauses->allocations.push_back({parameter, Clauses::Source::Owner, owner});
  return *this;
}

Launch &Launch::heap(unsigned parameter) {
  clauses->allocations.push_back({parameter, Clauses::Source::Heap});
  return *this;
}

Launch &Launch::loaned(unsigned parameter) {
  clauses->allocations.push_back({parameter, Clauses::Source::Loans});
  return *this;
}

CUstream_st *Launch::stream(CUstream_st *userStream) {
  clauses->stream = userStream;
  return reinterpret_cast<CUstream_st *>(clauses);
}

} // namespace v1
} // namespace abi
} // namespace memcuda

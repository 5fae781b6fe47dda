// The handlers must not fault themselves. They use one page-aligned global, thread-local variables,
// the runtime's own heap blocks and bare system calls, none of which is ever protected.
#include "runtime/check/Watch.h"

#include "runtime/check/Instruction.h"
#include "runtime/check/Program.h"
#include "runtime/memory/Mapping.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <gnu/libc-version.h>
#include <memory>
#include <sys/syscall.h>
#include <ucontext.h>
#include <utility>

namespace memcuda::check::watch {
namespace {

constexpr greg_t singleStepFlag = 0x100;

// The budget counts single steps, each of which takes some microseconds.
constexpr int64_t fullBudget = 150'000;
constexpr int64_t budgetPerWatch = 250;
constexpr int64_t costOfFault = 4;

struct ThreadState {
  /// The pages that are open for one instruction.
  std::array<Address, 20> opened;
  size_t openedCount;
  /// The shared pages are open until it leaves a library.
  bool isInLibrary;
  /// A generation, or 0 if it has never stepped.
  uint64_t openedDuring;
  /// The last fault that no watch explained.
  Address strangeAddress;
  uint64_t strangeDuring;
};
constinit thread_local ThreadState thisThread = {};

struct alignas(pageBytes) State {
  std::atomic<const ThreadState *> lockHolder;
  /// Set while any page may be protected.
  const Request *request;
  bool isEnding;
  const ThreadState *beginner;
  /// Counts each begin and each end.
  uint64_t generation;
  int64_t spent;
  /// Where a stale read does not count, for the rest of this watch.
  std::array<ByteRange, 256> lost;
  size_t lostCount;
  bool hadGaps;
  ByteRange executableCode;
  ByteRange libcCode;
  struct sigaction programsFault;
  struct sigaction programsTrap;
};
constinit State state = {};

long systemCall(long number, long first = 0, long second = 0, long third = 0) {
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third)
               : "rcx", "r11", "memory");
  return number;
}

/// Its holder may fault, and then takes it again in the handler.
class Lock {
public:
  Lock() : isNested(state.lockHolder == &thisThread) {
    for (const ThreadState *none = nullptr;
         !isNested && !state.lockHolder.compare_exchange_weak(none, &thisThread); none = nullptr)
      systemCall(SYS_sched_yield);
  }
  ~Lock() {
    if (!isNested)
      state.lockHolder = nullptr;
  }
  Lock(const Lock &) = delete;
  Lock &operator=(const Lock &) = delete;

private:
  bool isNested;
};

bool holds(const ByteSet &set, Address byte) { return !set.overlapping({byte, byte + 1}).empty(); }

bool setAccess(ByteRange pages, long protection) {
  return systemCall(SYS_mprotect, pages.begin, pages.size(), protection) == 0;
}

void openAll(const ByteSet &pages) {
  for (ByteRange range : pages)
    setAccess(range, PROT_READ | PROT_WRITE);
}

bool isLost(Address byte) {
  return std::ranges::any_of(std::span(state.lost).first(state.lostCount),
                             [&](ByteRange range) { return range.contains(byte); });
}

void giveUpAll() {
  state.isEnding = true;
  state.lost[0] = state.request->pages.hull();
  state.lostCount = 1;
  openAll(state.request->pages);
}

void lose(ByteRange range) {
  if (state.lostCount == state.lost.size())
    giveUpAll();
  else
    state.lost[state.lostCount++] = range;
}

void giveUp(ByteRange pages) {
  lose(pages);
  if (!setAccess(pages, PROT_READ | PROT_WRITE))
    giveUpAll();
}

void close(ByteRange pages) {
  auto coversThem = [&](ByteRange range) { return range.contains(pages); };
  if (std::ranges::none_of(std::span(state.lost).first(state.lostCount), coversThem) &&
      !setAccess(pages, PROT_NONE))
    giveUpAll();
}

/// The string functions read whole vectors beyond their strings, and ignore those bytes. Unlike
/// those of a real read, their pointer registers then lie outside the stale bytes.
bool isReadAhead(Address byte, const greg_t *registers) {
  constexpr int64_t reach = 256;
  const ByteSet &stale = state.request->stale;
  ByteRange around = stale.overlapping({byte, byte + 1}).front();
  return state.libcCode.contains(registers[REG_RIP]) && !around.widenedBy(-reach).contains(byte) &&
         !holds(stale, registers[REG_RDI]) && !holds(stale, registers[REG_RSI]) &&
         !holds(stale, static_cast<Address>(static_cast<uint64_t>(registers[REG_RSI]) +
                                            registers[REG_RDX] - 1));
}

void stepOver(Address byte, greg_t *registers) {
  ByteRange page = pagesAround({byte, byte + 1});
  ThreadState &self = thisThread;
  if (state.spent >= fullBudget || self.openedCount == self.opened.size())
    return giveUp(page);
  state.spent += costOfFault;
  if (self.openedDuring != state.generation)
    self.openedCount = 0;
  self.openedDuring = state.generation;
  if (holds(state.request->sharedPages, byte) &&
      !state.executableCode.contains(registers[REG_RIP])) {
    self.isInLibrary = state.hadGaps = true;
    openAll(state.request->sharedPages);
  } else {
    self.opened[self.openedCount++] = page.begin;
  }
  if (!setAccess(page, PROT_READ | PROT_WRITE))
    giveUpAll();
  registers[REG_EFL] |= singleStepFlag;
}

void overwrite(ByteRange bytes, greg_t *registers) {
  // A step lets other threads' stores through unseen, and so many stores mean a new filling.
  if (&thisThread != state.beginner || state.lostCount >= state.lost.size() / 2)
    return giveUp(state.request->pages.overlapping({bytes.begin, bytes.begin + 1}).front());
  lose(bytes);
  stepOver(bytes.begin, registers);
}

enum class Verdict { Handled, StaleRead, NotOurs };

Verdict judge(Address byte, greg_t *registers) {
  Lock lock;
  if (!state.request || !holds(state.request->pages, byte)) {
    // The watch may have ended since the fault. If so, a second try succeeds.
    bool isRepeated = std::exchange(thisThread.strangeAddress, byte) == byte;
    isRepeated &= std::exchange(thisThread.strangeDuring, state.generation) == state.generation;
    return isRepeated ? Verdict::NotOurs : Verdict::Handled;
  }
  if (state.isEnding)
    return setAccess(pagesAround({byte, byte + 1}), PROT_READ | PROT_WRITE) ? Verdict::Handled
                                                                            : Verdict::NotOurs;
  // Not every kernel says whether a fault was a write, and none says how wide.
  const auto *instruction = reinterpret_cast<const uint8_t *>(registers[REG_RIP]);
  ByteRange stored = {byte, byte + bytesOverwritten(instruction)};
  if (isStringMove(instruction) && byte != registers[REG_RDI])
    stored = {};
  if (!state.request->stale.overlapping(stored).empty())
    overwrite(stored, registers);
  else if (holds(state.request->stale, byte) && !isLost(byte) && !isReadAhead(byte, registers))
    return Verdict::StaleRead;
  else
    stepOver(byte, registers);
  return Verdict::Handled;
}

void passOn(struct sigaction &programs, int number, siginfo_t *details, void *context) {
  struct sigaction action = programs;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    sigaction(number, &action, nullptr);
    raise(number);
    return;
  }
  if (action.sa_flags & SA_RESETHAND)
    programs.sa_handler = SIG_DFL;
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(number, details, context);
  else
    action.sa_handler(number);
}

greg_t *registersOf(void *context) { return static_cast<ucontext_t *>(context)->uc_mcontext.gregs; }

void (*readHandler())(Address, Address) {
  Lock lock;
  return state.request ? state.request->onRead : nullptr;
}

void onFault(int number, siginfo_t *details, void *context) {
  Address byte = addressOf(details->si_addr);
  greg_t *registers = registersOf(context);
  Verdict verdict = details->si_code == SEGV_ACCERR ? judge(byte, registers) : Verdict::NotOurs;
  if (verdict == Verdict::NotOurs)
    passOn(state.programsFault, number, details, context);
  else if (auto onRead = verdict == Verdict::StaleRead ? readHandler() : nullptr)
    onRead(byte, registers[REG_RIP]);
}

/// Returns whether to take another step.
bool afterStep(Address next) {
  Lock lock;
  ThreadState &self = thisThread;
  std::span<const Address> opened(self.opened.data(), std::exchange(self.openedCount, 0));
  bool wasInLibrary = std::exchange(self.isInLibrary, false);
  if (self.openedDuring != state.generation || state.isEnding)
    return false;
  for (Address page : opened)
    close({page, page + pageBytes});
  if (!wasInLibrary)
    return false;

  bool isBack = state.executableCode.contains(next);
  // The kernel does not fault on a protected page: the call fails instead.
  self.isInLibrary = !isBack && ++state.spent < fullBudget &&
                     !isSystemCall(reinterpret_cast<const uint8_t *>(next));
  if (!self.isInLibrary)
    for (ByteRange pages : state.request->sharedPages)
      isBack ? close(pages) : giveUp(pages);
  return self.isInLibrary;
}

void onTrap(int number, siginfo_t *details, void *context) {
  greg_t *registers = registersOf(context);
  if (thisThread.openedDuring == 0 || (registers[REG_EFL] & singleStepFlag) == 0)
    passOn(state.programsTrap, number, details, context);
  else if (!afterStep(registers[REG_RIP]))
    registers[REG_EFL] &= ~singleStepFlag;
}

/// The program may have installed a handler of its own since the last time.
void install(int number, void (*handler)(int, siginfo_t *, void *), struct sigaction &programs) {
  struct sigaction ours = {};
  ours.sa_sigaction = handler;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  struct sigaction previous = {};
  sigaction(number, &ours, &previous);
  if (previous.sa_sigaction != handler)
    programs = previous;
}

ByteSet pagesAround(const ByteSet &bytes) {
  std::vector<ByteRange> pages;
  for (ByteRange range : bytes.withGapsClosed(pageBytes))
    pages.push_back(watch::pagesAround(range));
  return ByteSet(std::move(pages));
}

class SignalStack {
public:
  SignalStack() {
    stack_t ours = {memory.data(), 0, bytes};
    sigaltstack(&ours, nullptr);
  }
  ~SignalStack() {
    stack_t none = {nullptr, SS_DISABLE, 0};
    sigaltstack(&none, nullptr);
  }
  SignalStack(const SignalStack &) = delete;
  SignalStack &operator=(const SignalStack &) = delete;

private:
  static constexpr int64_t bytes = 256 * KiB;
  Mapping memory{bytes};
};

} // namespace

ByteRange pagesAround(ByteRange range) {
  return {range.begin / pageBytes * pageBytes, alignUp(range.end, pageBytes)};
}

void prepareThread() { thread_local SignalStack stack; }

void begin(Request request) {
  if (request.stale.empty())
    return;
  request.pages &= pagesAround(request.stale);
  request.sharedPages &= request.pages;
  if (state.executableCode.empty()) {
    state.executableCode = executableImage().code;
    state.libcCode =
        imageAround(reinterpret_cast<Address>(&gnu_get_libc_version)).value_or(Image()).code;
  }
  install(SIGSEGV, onFault, state.programsFault);
  install(SIGTRAP, onTrap, state.programsTrap);

  const auto *owned = new Request(std::move(request));
  Lock lock;
  state.request = owned;
  state.isEnding = state.hadGaps = false;
  state.beginner = &thisThread;
  state.lostCount = 0;
  state.spent = std::max<int64_t>(state.spent - budgetPerWatch, 0);
  ++state.generation;
  for (ByteRange pages : owned->pages)
    close(pages);
}

Outcome end() {
  std::unique_ptr<const Request> request;
  {
    Lock lock;
    if (!state.request)
      return {};
    state.isEnding = true;
    // A handler on this thread must see that before any page opens.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    openAll(state.request->pages);
    request.reset(std::exchange(state.request, nullptr));
    ++state.generation;
  }
  ByteSet lost({state.lost.begin(), state.lost.begin() + state.lostCount});
  return {lost | (request->stale - request->pages),
          state.hadGaps ? request->sharedPages : ByteSet()};
}

bool hinders(ByteRange range) {
  Lock lock;
  return state.request && !state.request->pages.overlapping(range).empty();
}

} // namespace memcuda::check::watch

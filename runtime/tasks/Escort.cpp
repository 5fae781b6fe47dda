#include "runtime/tasks/Escort.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Process.h"
#include "runtime/trace/Trace.h"

#include <condition_variable>
#include <mutex>

namespace memcuda::tasks {

using namespace std::chrono_literals;

class Escort::Thread {
public:
  /// Null if there is none to be had.
  static Thread *borrow(const std::function<void()> &duty) {
    std::unique_lock lock(pool().mutex);
    if (pool().idle.empty()) {
      auto made = std::make_unique<Thread>();
      if (failureOf([&] { startThread([thread = made.get()] { thread->work(); }).detach(); }))
        return nullptr;
      pool().idle.push_back(made.release());
    }
    Thread *thread = pool().idle.back();
    pool().idle.pop_back();
    std::scoped_lock assigning(thread->mutex);
    thread->duty = &duty;
    return thread;
  }

  void giveBack() {
    std::unique_lock lock(mutex);
    isCalled = false;
    changed.wait(lock, [&] { return !isOnDuty; });
    lock.unlock();
    std::scoped_lock returning(pool().mutex);
    pool().idle.push_back(this);
  }

  void call() {
    if (isCalled)
      return;
    std::scoped_lock lock(mutex);
    isCalled = true;
    if (isParked)
      changed.notify_all();
  }

private:
  struct Pool {
    std::mutex mutex;
    std::vector<Thread *> idle;
  };

  static Pool &pool() {
    static Pool &instance = *new Pool;
    return instance;
  }

  /// For a while after each call it looks by itself, since waking it would delay the caller.
  [[noreturn]] void work() {
    constexpr auto tick = 150us;
    constexpr unsigned mostIdleTicks = 100;
    trace::nameThread(trace::ThreadKind::Dispatcher);
    std::unique_lock lock(mutex);
    for (unsigned idleTicks = 0;;) {
      isParked = idleTicks > mostIdleTicks;
      changed.wait(lock, [&] { return isCalled || !isParked; });
      isParked = false;
      bool wasCalled = isCalled;
      idleTicks = wasCalled ? 0 : idleTicks + 1;
      lock.unlock();
      std::this_thread::sleep_for(tick);
      lock.lock();
      if (!wasCalled || !isCalled.exchange(false))
        continue;
      isOnDuty = true;
      lock.unlock();
      (*duty)();
      lock.lock();
      isOnDuty = false;
      changed.notify_all();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  const std::function<void()> *duty = nullptr;
  std::atomic<bool> isCalled = false;
  bool isParked = false;
  bool isOnDuty = false;
};

Escort::~Escort() {
  if (thread)
    thread->giveBack();
}

void Escort::call() {
  if (!thread)
    thread = Thread::borrow(duty);
  if (thread)
    thread->call();
}

} // namespace memcuda::tasks

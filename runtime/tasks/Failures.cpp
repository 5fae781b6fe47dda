#include "runtime/tasks/Failures.h"

#include "runtime/support/Failure.h"

#include <memcuda/error.h>

#include <utility>

namespace memcuda::tasks {

void Failures::spoil(const Accesses &accesses) {
  spoilt.reads |= accesses.reads;
  spoilt.writes |= accesses.writes;
}

void Failures::add(const std::string &text, const Accesses &accesses) {
  if (hasAny())
    ++others;
  else
    first = text;
  spoil(accesses);
}

void Failures::addLosses(const std::string &ending, const ByteSet &bytes) {
  losses += ending;
  spoilt.writes |= bytes;
}

bool Failures::cancels(const Accesses &accesses) {
  if (!hasAny() || !spoilt.conflictWith(accesses))
    return false;
  ++cancelled;
  spoil(accesses);
  return true;
}

void Failures::report() {
  if (!hasAny())
    return;
  std::string text = first + losses;
  if (others > 0)
    text += "; " + std::to_string(others) + (others == 1 ? " other task" : " other tasks") +
            " failed too";
  if (cancelled > 0)
    text += "; " + std::to_string(cancelled) +
            (cancelled == 1 ? " dependent task was" : " dependent tasks were") + " cancelled";
  *this = {};
  throw Error(text);
}

std::string textOf(const std::exception_ptr &error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception &known) {
    return known.what();
  } catch (const ProgramException &carried) {
    return textOf(carried.thrown);
  } catch (...) {
    return "a stage has thrown something that is no std::exception";
  }
}

} // namespace memcuda::tasks

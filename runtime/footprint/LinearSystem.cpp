#include "runtime/footprint/LinearSystem.h"

#include "runtime/support/Arithmetic.h"

#include <algorithm>
#include <cassert>
#include <numeric>

namespace memcuda {
namespace {

constexpr Wide modestLimit = Wide{1} << 100;
constexpr Wide saturated = Wide{1} << 118;

Wide saturatingProduct(Wide a, Wide b) {
  // The general overflow check is a slow library call, and most operands are small.
  if (a == static_cast<int64_t>(a) && b == static_cast<int64_t>(b))
    return std::clamp(a * b, -saturated, saturated);
  if (b != 0 && magnitude(a) > saturated / magnitude(b))
    return (a < 0) == (b < 0) ? saturated : -saturated;
  return a * b;
}

int64_t signExtend(uint64_t value, unsigned width) {
  return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}

} // namespace

bool Interval::isModest() const { return -modestLimit < low && high < modestLimit; }

Interval intersect(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval operator+(Interval a, Interval b) { return {a.low + b.low, a.high + b.high}; }

Interval operator*(Interval a, Wide factor) {
  Wide first = saturatingProduct(a.low, factor);
  Wide second = saturatingProduct(a.high, factor);
  return factor < 0 ? Interval{second, first} : Interval{first, second};
}

Interval quotients(Interval product, Wide factor) {
  if (factor < 0)
    return quotients({-product.high, -product.low}, -factor);
  if (factor == 1)
    return product;
  return {ceilDivide(product.low, factor), floorDivide(product.high, factor)};
}

Form Form::ofVariable(int variable) {
  Form form;
  form.set(variable, 1);
  return form;
}

void Form::set(int variable, int64_t coefficient) {
  coefficients[variable] = coefficient;
  used = coefficient != 0 ? used | 1U << variable : used & ~(1U << variable);
}

bool Form::addScaled(const Form &other, int64_t factor) {
  bool exact = true;
  other.forEachTerm([&](int variable, int64_t coefficient) {
    Wide sum = (*this)[variable] + Wide{coefficient} * factor;
    exact = exact && magnitude(sum) <= INT64_MAX;
    set(variable, static_cast<int64_t>(sum));
  });
  using Unsigned = unsigned __int128;
  constant = static_cast<Wide>(static_cast<Unsigned>(other.constant) * factor + constant);
  return exact;
}

Form Form::wrappedTo(unsigned width) const {
  Form result = signExtend(static_cast<uint64_t>(constant), width);
  forEachTerm([&](int variable, int64_t coefficient) {
    result.set(variable, signExtend(coefficient, width));
  });
  return result;
}

bool Form::hasTermsOf(const Form &other) const {
  bool same = used == other.used;
  forEachTerm([&](int variable, int64_t factor) { same = same && factor == other[variable]; });
  return same;
}

Form operator+(Form a, const Form &b) {
  a.addScaled(b, 1);
  return a;
}

Form operator-(Form a, const Form &b) {
  a.addScaled(b, -1);
  return a;
}

Form operator*(const Form &form, int64_t factor) {
  Form product;
  product.addScaled(form, factor);
  return product;
}

LinearSystem::LinearSystem() {
  constexpr size_t usualVariables = 8;
  variables.reserve(usualVariables);
}

int LinearSystem::addVariable(Interval range) {
  assert(!isFull() && !range.empty());
  variables.push_back(range);
  return static_cast<int>(variables.size()) - 1;
}

Form LinearSystem::folded(Form form) const {
  form.forEachTerm([&](int variable, int64_t coefficient) {
    if (!variables[variable].isPoint())
      return;
    Interval term = variables[variable] * coefficient;
    if (term.isModest()) {
      form.constant += term.low;
      form.set(variable, 0);
    }
  });
  return form;
}

Interval LinearSystem::quickRange(const Form &form) const {
  Interval sum = {form.constant, form.constant};
  bool overflowed = false;
  form.forEachTerm([&](int variable, int64_t coefficient) {
    Interval term = variables[variable] * coefficient;
    overflowed = overflowed || term.low == -saturated || term.high == saturated;
    sum = sum + term;
  });
  return overflowed ? Interval{-saturated, saturated} : sum;
}

Interval LinearSystem::range(const Form &form) const {
  constexpr int constraintsCombined = 3;
  Interval quick = quickRange(form);
  if (!quick.isModest() || quick.isPoint() || constraints.empty())
    return quick;
  Interval refined = rangeUsing(folded(form), 0, constraintsCombined);
  return refined.empty() ? quick : refined;
}

/// Writes `form` as a multiple of a constraint plus a rest, which bounds it whatever the multiple.
Interval LinearSystem::rangeUsing(const Form &form, size_t firstConstraint, int depth) const {
  Interval best = quickRange(form);
  for (size_t index = firstConstraint; depth > 0 && index < constraints.size(); ++index) {
    const Constraint &constraint = constraints[index];
    int64_t multiple = 0;
    Wide widestCancelled = 0;
    constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
      Wide width = (variables[variable] * form[variable]).count() - 1;
      if (width > widestCancelled && form[variable] != INT64_MIN &&
          form[variable] % coefficient == 0) {
        widestCancelled = width;
        multiple = form[variable] / coefficient;
      }
    });
    Form rest = form;
    if (multiple == 0 || !rest.addScaled(constraint.terms, -multiple))
      continue;
    Interval scaled = constraint.allowed * multiple;
    Interval restRange = rangeUsing(rest, index + 1, depth - 1);
    if (scaled.isModest() && restRange.isModest())
      best = intersect(best, scaled + restRange);
  }
  return best;
}

void LinearSystem::require(Form form, Interval allowed) {
  form = folded(form);
  Interval reachable = quickRange(form);
  assert(reachable.isModest());
  if (allowed.contains(reachable))
    return;
  allowed = intersect(allowed, reachable);
  if (allowed.empty()) {
    empty = true;
    return;
  }

  uint64_t common = 0;
  form.forEachTerm([&](int, int64_t coefficient) {
    common = std::gcd(common, static_cast<uint64_t>(magnitude(coefficient)));
  });
  Wide factor = form[form.firstVariable()] < 0 ? -Wide{common} : Wide{common};
  Constraint added = {{}, quotients(allowed + Interval{-form.constant, -form.constant}, factor)};
  form.forEachTerm([&](int variable, int64_t coefficient) {
    added.terms.set(variable,
                    factor == 1 ? coefficient : static_cast<int64_t>(coefficient / factor));
  });

  auto twin = std::ranges::find_if(
      constraints, [&](const Constraint &other) { return other.terms.hasTermsOf(added.terms); });
  if (twin != constraints.end())
    added.allowed = intersect(added.allowed, twin->allowed);
  if (added.allowed.empty()) {
    empty = true;
    return;
  }
  if (twin != constraints.end())
    twin->allowed = added.allowed;
  else if (added.terms.variableCount() > 1)
    constraints.push_back(added);
  narrowVariables(added);
}

void LinearSystem::narrowVariables(const Constraint &constraint) {
  constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
    Form rest = constraint.terms;
    rest.set(variable, 0);
    Interval term = constraint.allowed + quickRange(rest) * -1;
    Interval narrowed = intersect(variables[variable], quotients(term, coefficient));
    if (narrowed.empty())
      empty = true;
    else
      variables[variable] = narrowed;
  });
}

} // namespace memcuda

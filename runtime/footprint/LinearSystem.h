// Integer variables with ranges and linear constraints: which threads and iterations reach an
// access.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace memcuda {

using Wide = __int128;

inline Wide magnitude(Wide value) { return value < 0 ? -value : value; }

/// Both ends belong to it.
struct Interval {
  Wide low = 0;
  Wide high = 0;

  bool empty() const { return high < low; }
  bool isPoint() const { return low == high; }
  Wide count() const { return high - low + 1; }
  bool contains(Interval other) const { return low <= other.low && other.high <= high; }
  bool operator==(const Interval &) const = default;

  /// Whether sums of such values, and their products with small factors, stay far from overflow.
  bool isModest() const;
};

Interval intersect(Interval a, Interval b);
Interval hull(Interval a, Interval b);
Interval operator+(Interval a, Interval b);
/// Saturates at values that are not modest.
Interval operator*(Interval a, Wide factor);
/// The integers x for which `factor * x` lies in `product`. `factor` is not 0.
Interval quotients(Interval product, Wide factor);

/// Stands for "no limit" at one end of a constraint.
inline constexpr Wide unlimited = Wide{1} << 110;

/// `constant + Σ coefficient·variable`. Coefficients wrap modulo 2⁶⁴, like the machine's values.
class Form {
public:
  static constexpr int maxVariables = 32;

  Form(Wide constant = 0) : constant(constant) {}
  /// Forms are copied all the time and have few terms, so only those are copied.
  Form(const Form &other) { *this = other; }
  Form &operator=(const Form &other) {
    if (this == &other)
      return *this;
    constant = other.constant;
    used = other.used;
    other.forEachTerm([&](int variable, int64_t factor) { coefficients[variable] = factor; });
    return *this;
  }
  static Form ofVariable(int variable);

  bool isConstant() const { return used == 0; }
  int variableCount() const { return std::popcount(used); }
  int firstVariable() const { return std::countr_zero(used); }
  int64_t operator[](int variable) const {
    return (used >> variable & 1) != 0 ? coefficients[variable] : 0;
  }
  void set(int variable, int64_t coefficient);

  /// Calls `visit(variable, coefficient)` for each term. It may change that term.
  template <class Visit> void forEachTerm(Visit visit) const {
    for (uint32_t rest = used; rest != 0; rest &= rest - 1) {
      int variable = std::countr_zero(rest);
      visit(variable, (*this)[variable]);
    }
  }

  /// Adds `factor * other`. Returns false if a coefficient wrapped.
  bool addScaled(const Form &other, int64_t factor);
  /// An equal form modulo 2^width, whose numbers are as near to 0 as they can be.
  Form wrappedTo(unsigned width) const;
  bool hasTermsOf(const Form &other) const;

  Wide constant;

private:
  uint32_t used = 0;
  /// Only those that `used` has a bit for are initialised.
  std::array<int64_t, maxVariables> coefficients;
};

Form operator+(Form a, const Form &b);
Form operator-(Form a, const Form &b);
Form operator*(const Form &form, int64_t factor);

/// `terms` has no constant, no common factor, and a positive first coefficient.
struct Constraint {
  Form terms;
  Interval allowed;
};

class LinearSystem {
public:
  LinearSystem();

  bool isFull() const { return variables.size() == Form::maxVariables; }
  int addVariable(Interval range);

  /// Keeps the points where `form` lies in `allowed`. The range of `form` must be modest.
  /// If none is left, only `empty` changes, so that callers may carry on and check later.
  void require(Form form, Interval allowed);

  /// Bounds from the variables' ranges alone. They may be too wide.
  Interval quickRange(const Form &form) const;
  /// Bounds that use the constraints too. They may still be too wide.
  Interval range(const Form &form) const;
  /// Replaces the variables that have one value left.
  Form folded(Form form) const;

  std::vector<Interval> variables;
  std::vector<Constraint> constraints;
  /// Set once the system is known to have no point.
  bool empty = false;

private:
  Interval rangeUsing(const Form &form, size_t firstConstraint, int depth) const;
  void narrowVariables(const Constraint &constraint);
};

} // namespace memcuda

// A system without constraints is a box, whose image is one pattern. Constraints are removed by
// changes of variables that keep the image exactly, and then by cutting the box. Only when that
// takes too many pieces are they dropped, which makes the image too large.
#include "runtime/footprint/Image.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace memcuda {
namespace {

constexpr int maxPieces = 64;
constexpr int maxRewrites = 64;
constexpr Interval plausibleOffsets = {-(Wide{1} << 46), Wide{1} << 46};

class Problem {
public:
  Problem(LinearSystem system, const Form &offset) : system(std::move(system)), offset(offset) {}

  void simplify() {
    for (int round = 0; round < maxRewrites; ++round) {
      restate();
      if (system.empty || system.constraints.empty())
        return;
      if (!mergeVariables() && !removeLocalVariable() && !removeFineTerms() && !pivot())
        return;
    }
    restate();
  }

  LinearSystem system;
  Form offset;

private:
  /// States each constraint afresh, which drops those that always hold.
  void restate() {
    for (int pass = 0; pass < 3 && !system.constraints.empty(); ++pass) {
      std::vector<Interval> before = system.variables;
      for (const Constraint &constraint : std::exchange(system.constraints, {}))
        system.require(constraint.terms, constraint.allowed);
      if (system.empty || before == system.variables)
        break;
    }
    offset = system.folded(offset);
  }

  template <class Visit> void forEachForm(Visit visit) {
    visit(offset);
    for (Constraint &constraint : system.constraints)
      visit(constraint.terms);
  }

  /// The m for which `coarse` appears everywhere as m times `fine`.
  std::optional<int64_t> ratio(int fine, int coarse, const Form &sample) {
    if (fine == coarse || sample[coarse] == INT64_MIN || sample[coarse] % sample[fine] != 0)
      return std::nullopt;
    int64_t multiple = sample[coarse] / sample[fine];
    bool everywhere = true;
    forEachForm([&](const Form &form) {
      everywhere = everywhere && form[coarse] == Wide{form[fine]} * multiple;
    });
    return everywhere ? std::optional(multiple) : std::nullopt;
  }

  /// `thread + 256 * block` becomes one variable, if `thread` has at least 256 values.
  bool mergeVariables() {
    bool merged = false;
    for (const Constraint &constraint : system.constraints) {
      const Form &terms = constraint.terms;
      terms.forEachTerm([&](int fine, int64_t) {
        terms.forEachTerm([&](int coarse, int64_t) {
          std::optional<int64_t> multiple =
              terms[fine] == 0 ? std::nullopt : ratio(fine, coarse, terms);
          if (!multiple || magnitude(*multiple) > system.variables[fine].count())
            return;
          system.variables[fine] = system.variables[fine] + system.variables[coarse] * *multiple;
          forEachForm([&](Form &form) { form.set(coarse, 0); });
          merged = true;
        });
      });
    }
    return merged;
  }

  /// A variable that only one constraint mentions just widens it, if its steps leave no holes.
  bool removeLocalVariable() {
    bool removed = false;
    for (Constraint &constraint : system.constraints) {
      constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
        int mentions = 0;
        forEachForm([&](const Form &form) { mentions += form[variable] != 0; });
        if (mentions > 1 || magnitude(coefficient) > constraint.allowed.count())
          return;
        constraint.allowed = constraint.allowed + system.variables[variable] * -Wide{coefficient};
        constraint.terms.set(variable, 0);
        removed = true;
      });
    }
    return removed;
  }

  /// In `g·A + rest`, the rest is irrelevant if each value of A decides the constraint alone.
  bool removeFineTerms() {
    bool removed = false;
    for (Constraint &constraint : system.constraints) {
      const Form original = constraint.terms;
      original.forEachTerm([&](int, int64_t step) {
        Form coarse;
        Form fine;
        constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
          (Wide{coefficient} % step == 0 ? coarse : fine).set(variable, coefficient);
        });
        if (fine.isConstant() || coarse.isConstant())
          return;
        auto [possible, sure] = decided(constraint.allowed, system.quickRange(fine), step);
        if (possible != sure)
          return;
        constraint = {coarse, possible * step};
        system.empty = system.empty || possible.empty();
        removed = true;
      });
    }
    return removed;
  }

  /// Makes a narrow constraint a variable. For a quotient q of i by w, `i` becomes `w·q + r`.
  bool pivot() {
    for (size_t index = 0; index < system.constraints.size(); ++index) {
      const Constraint &constraint = system.constraints[index];
      int widest = -1;
      Wide widestCount = constraint.allowed.count();
      constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
        if (magnitude(coefficient) == 1 && system.variables[variable].count() > widestCount) {
          widest = variable;
          widestCount = system.variables[variable].count();
        }
      });
      if (widest >= 0 && exchange(index, widest))
        return true;
    }
    return false;
  }

  bool exchange(size_t index, int variable) {
    Problem next = *this;
    Constraint constraint = system.constraints[index];
    // With r = s·x + rest and s = ±1, x = s·(r − rest). r takes the place of x.
    int64_t sign = constraint.terms[variable];
    Form replacement = constraint.terms * -sign;
    replacement.set(variable, sign);
    next.system.constraints[index] = {Form::ofVariable(variable), system.variables[variable]};
    next.system.variables[variable] = constraint.allowed;
    bool safe = true;
    next.forEachForm([&](Form &form) {
      int64_t coefficient = form[variable];
      form.set(variable, 0);
      safe = form.addScaled(replacement, coefficient) && safe;
      safe = safe && next.system.quickRange(form).isModest();
    });
    if (safe)
      *this = std::move(next);
    return safe;
  }

public:
  /// The values of x for which `step·x + rest` is allowed for some rest, and for every rest.
  static std::pair<Interval, Interval> decided(Interval allowed, Interval rest, int64_t step) {
    return {quotients({allowed.low - rest.high, allowed.high - rest.low}, step),
            quotients({allowed.low - rest.low, allowed.high - rest.high}, step)};
  }
};

/// A way to cut a variable's range: one part where a constraint always holds, and single values.
struct Cut {
  int variable = -1;
  Interval sure;
  Wide pieces = 0;
};

Cut cheapestCut(const LinearSystem &system) {
  Cut best;
  for (const Constraint &constraint : system.constraints) {
    constraint.terms.forEachTerm([&](int variable, int64_t coefficient) {
      Interval all = system.variables[variable];
      Form rest = constraint.terms;
      rest.set(variable, 0);
      Interval sure =
          Problem::decided(constraint.allowed, system.quickRange(rest), coefficient).second;
      sure = intersect(sure, all);
      Wide pieces = sure.empty() ? all.count() : all.count() - sure.count() + 1;
      if (best.variable < 0 || pieces < best.pieces)
        best = {variable, sure, pieces};
    });
  }
  return best;
}

class Solver {
public:
  Solver(int64_t bytes, Image &image) : bytes(bytes), image(image) {}

  void solve(Problem problem) {
    problem.simplify();
    if (problem.system.empty)
      return;
    if (problem.system.constraints.empty())
      return addBox(problem, image.exact);

    Cut cut = cheapestCut(problem.system);
    if (cut.pieces > piecesLeft)
      return addApproximation(problem);
    piecesLeft -= static_cast<int>(cut.pieces);
    Interval all = problem.system.variables[cut.variable];
    for (Wide next = all.low; next <= all.high;) {
      Interval piece = !cut.sure.empty() && next == cut.sure.low ? cut.sure : Interval{next, next};
      Problem part = problem;
      part.system.variables[cut.variable] = piece;
      solve(std::move(part));
      next = piece.high + 1;
    }
  }

private:
  void addBox(const Problem &problem, std::vector<Pattern> &patterns) {
    Interval offsets = problem.system.quickRange(problem.offset);
    if (!plausibleOffsets.contains(offsets)) {
      image.wild = true;
      return;
    }
    Pattern pattern = {static_cast<Address>(offsets.low), bytes};
    problem.offset.forEachTerm([&](int variable, int64_t coefficient) {
      pattern.repeats.push_back({static_cast<int64_t>(magnitude(coefficient)),
                                 static_cast<int64_t>(problem.system.variables[variable].count())});
    });
    pattern.simplify();
    patterns.push_back(std::move(pattern));
  }

  void addApproximation(const Problem &problem) {
    Interval offsets = problem.system.range(problem.offset);
    if (offsets == problem.system.quickRange(problem.offset))
      return addBox(problem, image.approximate);
    LinearSystem anywhere;
    Form offset = Form::ofVariable(anywhere.addVariable(offsets));
    addBox({anywhere, offset}, image.approximate);
  }

  int64_t bytes;
  Image &image;
  int piecesLeft = maxPieces;
};

} // namespace

void addImage(LinearSystem system, const Form &offset, int64_t bytes, Image &image) {
  Solver(bytes, image).solve({std::move(system), offset});
}

} // namespace memcuda

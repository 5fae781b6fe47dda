// Each actor has a row, in the program's order, and stands further left the more the CPU runs of
// it.
#include "tool/plan/FlowChart.h"

#include "runtime/support/Text.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Svg.h"

#include <algorithm>
#include <cmath>
#include <ostream>

namespace memcuda::plan {
namespace {

using namespace scheduling;
using namespace svg;

// In pixels.
constexpr int width = 940;
constexpr double topMargin = 64;
constexpr double rowHeight = 76;
constexpr double boxWidth = 230;
constexpr double boxHeight = 40;
constexpr double cpuCentre = 250;
constexpr double gpuCentre = width - cpuCentre;
constexpr double bandWidth = 430;
constexpr double widestBow = 130;

constexpr std::string_view styles = R"(.stage { fill: #e8d77c; stroke: #444 }
.launch { fill: #8ec1e8; stroke: #444 }
path { fill: none; stroke: #555; marker-end: url(#tip) }
.cut { stroke: #c22; stroke-width: 2 }
)";

constexpr std::string_view arrowTip =
    R"(<marker id="tip" markerUnits="userSpaceOnUse" markerWidth="9" markerHeight="8" refX="8" )"
    R"(refY="4" orient="auto"><polygon points="0 0 9 4 0 8" fill="#555"/></marker>)"
    "\n";

struct Point {
  double x;
  double y;

  Point moved(double right, double down) const { return {x + right, y + down}; }
  std::string text() const { return " " + fixedText(x, 1) + " " + fixedText(y, 1); }
};

std::string line(Point from, Point to) { return from.text() + " L" + to.text(); }

class FlowChart {
public:
  FlowChart(const Dataflow &flow, const Shares &shares)
      : flow(flow), shares(shares), staging(assignStages(flow, shares)) {}

  void write(std::ostream &out, const std::string &title) const {
    const double bottom = topMargin + rowHeight * (flow.actors.size() + 0.5);
    const std::string period = durationText(loadsOf(flow, shares).period());
    out << opening(width, std::ceil(bottom + textHeight), styles) << arrowTip
        << label(cpuCentre - bandWidth / 2, 18, "title", title + ": an iteration every " + period);
    for (const auto &[centre, name] : {std::pair(cpuCentre, "CPU"), std::pair(gpuCentre, "GPU")})
      out << "<rect" << box(centre - bandWidth / 2, topMargin - 28, bandWidth, bottom - 36)
          << " class=\"band\"/>\n"
          << label(centre, topMargin - 14, "middle title", name);
    for (const Edge &edge : flow.edges)
      out << arrowsOf(edge);
    for (ActorIndex actor = 0; actor < flow.actors.size(); ++actor)
      out << boxOf(actor) << captionOf(actor);
    out << "</svg>\n";
  }

private:
  Point centreOf(ActorIndex actor) const {
    return {std::lerp(gpuCentre, cpuCentre, shares[actor]), topMargin + rowHeight * (actor + 0.7)};
  }

  std::string boxOf(ActorIndex index) const {
    const Actor &actor = flow.actors[index];
    const auto [x, y] = centreOf(index);
    const std::string facts = "stage " + std::to_string(staging.stages[index]) + ", " +
                              placeText(shares[index]) +
                              (actor.isStateful && !actor.isStage ? ", has state" : "");
    return "<rect" + box(x - boxWidth / 2, y - boxHeight / 2, boxWidth, boxHeight) +
           R"( rx="6" class=")" + (actor.isStage ? "stage" : "launch") + "\"><title>" +
           escaped(actor.name) + "</title></rect>\n" +
           label(x, y - 8, "middle", shortened(actor.name, boxWidth - 8)) +
           label(x, y + 9, "middle", facts);
  }

  /// What it writes stands under it.
  std::string captionOf(ActorIndex actor) const {
    std::string text;
    for (size_t index = 0; index < flow.edges.size(); ++index)
      if (const Edge &edge = flow.edges[index]; edge.from == actor)
        text += (text.empty() ? "" : "; ") + edge.name + ", " +
                std::to_string(staging.copies[index]) + " × " + sizeText(edge.bytes);
    const bool isLeft = shares[actor] > 0.5;
    const Point at = centreOf(actor).moved(isLeft ? -10 : 10, boxHeight / 2 + 11);
    return label(at.x, at.y, isLeft ? "end faint" : "faint", shortened(text, bandWidth / 2));
  }

  std::string arrowsOf(const Edge &edge) const {
    auto arrow = [&](const std::string &route, bool isCut) {
      return "<path d=\"M" + route + (isCut ? R"(" class="cut)" : "") + "\"><title>" +
             escaped(edge.name) + ", " + sizeText(edge.bytes) + "</title></path>\n";
    };
    // The host's memory lies to the left.
    auto sideOf = [&](ActorIndex actor, double down) {
      const Point side = centreOf(actor).moved(-boxWidth / 2, down);
      return std::pair(side, Point{cpuCentre - bandWidth / 2, side.y});
    };
    std::string text;
    if (edge.to.empty()) {
      const auto [side, memory] = sideOf(*edge.from, 10);
      text += arrow(line(side, memory), shares[*edge.from] < 1);
    }
    for (const ActorIndex reader : edge.to) {
      const auto [side, memory] = sideOf(reader, -10);
      text += edge.from
                  ? arrow(routeBetween(*edge.from, reader), shares[*edge.from] != shares[reader])
                  : arrow(line(memory, side), shares[reader] < 1);
    }
    return text;
  }

  /// Between rows that are not neighbours, it bows towards the middle, past the boxes.
  std::string routeBetween(ActorIndex writer, ActorIndex reader) const {
    const Point from = centreOf(writer);
    const Point to = centreOf(reader);
    if (reader == writer + 1) {
      const Point start = from.moved(0, boxHeight / 2);
      const Point end = to.moved(0, -boxHeight / 2);
      return start.text() + " C" + start.text() + end.moved(0, -boxHeight).text() + end.text();
    }
    const double bow = std::min(widestBow, 30 + std::abs(to.y - from.y) / 5);
    auto leave = [&](ActorIndex actor, double down) {
      const double inwards = shares[actor] > 0.5 ? 1 : -1;
      const Point side = centreOf(actor).moved(inwards * boxWidth / 2, down);
      return std::pair(side.text(), side.moved(inwards * bow, 0).text());
    };
    const auto [start, firstHandle] = leave(writer, 6);
    const auto [end, lastHandle] = leave(reader, -6);
    return start + " C" + firstHandle + lastHandle + end;
  }

  const Dataflow &flow;
  const Shares &shares;
  const Staging staging;
};

} // namespace

std::string placeText(double cpuShare) {
  if (cpuShare == 0 || cpuShare == 1)
    return cpuShare == 0 ? "gpu" : "cpu";
  return fixedText(100 * cpuShare, 0) + "% cpu";
}

void drawFlow(std::ostream &out, const Dataflow &flow, const Shares &shares,
              const std::string &title) {
  FlowChart(flow, shares).write(out, title);
}

} // namespace memcuda::plan

#include "tool/plan/Gantt.h"

#include "runtime/support/Text.h"
#include "tool/plan/Figures.h"
#include "tool/plan/Svg.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <ostream>

namespace memcuda::plan {
namespace {

using namespace scheduling;
using namespace svg;

// In pixels.
constexpr double leftMargin = 160;
constexpr double rightMargin = 36;
constexpr double topMargin = 56;
constexpr double axisHeight = 34;
constexpr double bandGap = 10;
constexpr double tallestRow = 24;
constexpr double tallestBand = 224;
constexpr double leastTickDistance = 80;
constexpr double narrowestBar = 0.4;
constexpr double narrowestOutlined = 3;

/// Light enough for black text.
constexpr std::array taskColours = {"#8ec1e8", "#f7b977", "#9bd49b", "#f2a0a0", "#c5b0e0",
                                    "#e8d77c", "#86d3cf", "#e9aed3", "#c9b299", "#bfd680"};
constexpr const char *dataColour = "#b9c4d0";
constexpr const char *earlierColour = "#d4d4d4";

struct Bar {
  double start = 0;
  double finish = 0;
  unsigned units = 1;
  std::string name;
  std::string detail;
  const char *colour = dataColour;
};

struct Band {
  std::string name;
  unsigned units = 1;
  std::vector<Bar> bars;
};

/// Adjacent rows of a bar. A bar has several pieces if its units are scattered.
struct Piece {
  const Bar *bar;
  size_t firstRow;
  size_t rows;
};

/// Tasks whose names differ only in a final number share a colour, unless it is a line number.
std::vector<const char *> colourTasks(const std::vector<std::string> &names) {
  std::map<std::string, size_t> families;
  std::vector<const char *> colours;
  for (const std::string &name : names) {
    const size_t mark = name.rfind(" #");
    std::string family = name.substr(0, mark);
    if (family.find(':') == std::string::npos)
      family.erase(family.find_last_not_of("0123456789 ") + 1);
    const size_t index = families.try_emplace(family, families.size()).first->second;
    colours.push_back(taskColours[index % taskColours.size()]);
  }
  return colours;
}

std::vector<Band> collectBands(const Plan &plan, const Schedule &schedule) {
  const auto &[machine, tasks, data] = plan.problem;
  std::vector<Band> bands;
  const auto addEarlierWork = [&](double until) {
    if (until > 0)
      bands.back().bars.push_back(
          {0, std::min(until, schedule.makespan), 1, "", "earlier work", earlierColour});
  };
  for (size_t index = 0; index < machine.processors.size(); ++index) {
    bands.push_back({plan.names.processors[index], machine.processors[index].units});
    std::ranges::for_each(machine.processors[index].busyUntil, addEarlierWork);
  }
  for (const Link &link : machine.links) {
    bands.push_back({plan.names.memories[link.from] + " → " + plan.names.memories[link.to]});
    addEarlierWork(link.busyUntil);
  }

  const std::vector<const char *> colours = colourTasks(plan.names.tasks);
  for (size_t task = 0; task < tasks.size(); ++task) {
    const auto [processor, start, finish] = schedule.placements[task];
    Band &band = bands[processor];
    const unsigned units = std::clamp(tasks[task].costs[processor].units, 1U, band.units);
    const std::string share = units > 1 ? std::to_string(units) + " units of " : "";
    band.bars.push_back(
        {start, finish, units, plan.names.tasks[task], " on " + share + band.name, colours[task]});
  }
  for (const Shipment &shipment : schedule.shipments) {
    const Datum &datum = data[shipment.datum];
    bands[machine.processors.size() + shipment.link].bars.push_back(
        {shipment.start, shipment.finish, 1, plan.names.data[shipment.datum],
         ", " + sizeText(datum.bytes), datum.producer ? colours[*datum.producer] : dataColour});
  }
  for (Band &band : bands)
    std::ranges::sort(band.bars, {},
                      [](const Bar &bar) { return std::pair(bar.start, -bar.finish); });
  return bands;
}

/// `rowsFree` says when each row becomes free. Adjacent rows are preferred.
void takeRows(const Bar &bar, std::vector<double> &rowsFree, std::vector<Piece> &pieces) {
  if (bar.finish == bar.start) {
    pieces.push_back({&bar, 0, bar.units});
    return;
  }
  const auto isFree = [&](double from, double start) { return from <= start; };
  const auto adjacent =
      std::search_n(rowsFree.begin(), rowsFree.end(), bar.units, bar.start, isFree);
  size_t row = adjacent == rowsFree.end() ? 0 : adjacent - rowsFree.begin();
  for (unsigned taken = 0; taken < bar.units; ++row) {
    if (row == rowsFree.size())
      rowsFree.push_back(0);
    if (!isFree(rowsFree[row], bar.start))
      continue;
    rowsFree[row] = bar.finish;
    if (taken++ > 0 && pieces.back().firstRow + pieces.back().rows == row)
      ++pieces.back().rows;
    else
      pieces.push_back({&bar, row, 1});
  }
}

class Chart {
public:
  Chart(const ChartStyle &style, double makespan)
      : style(style), end(std::max({makespan, style.lowerBound, 1e-9})) {}

  void addBand(const Band &band);
  void write(std::ostream &out) const;

private:
  double xOf(double time) const {
    return leftMargin + time / end * (style.width - leftMargin - rightMargin);
  }

  std::string verticalLine(double time, const char *kind) const {
    return "<line" + attribute("x1", xOf(time)) + attribute("x2", xOf(time)) +
           attribute("y1", topMargin - 4) + attribute("y2", bottom) + " class=\"" + kind + "\"/>\n";
  }

  void addPiece(const Piece &piece, double rowHeight);
  std::string axis() const;

  const ChartStyle &style;
  double end;
  double bottom = topMargin;
  std::string grounds;
  std::string bars;
};

void Chart::addPiece(const Piece &piece, double rowHeight) {
  const Bar &bar = *piece.bar;
  const double x = xOf(bar.start);
  const double y = bottom + piece.firstRow * rowHeight;
  const double width = std::max(xOf(bar.finish) - x, narrowestBar);
  const double height = piece.rows * rowHeight;
  bars += "<rect" + box(x, y, width, height) + " fill=\"" + bar.colour + "\"" +
          (width >= narrowestOutlined ? " class=\"bar\"" : "") + "><title>" +
          escaped(bar.name + bar.detail) + ": " + durationText(bar.finish - bar.start) + ", from " +
          durationText(bar.start) + " to " + durationText(bar.finish) + "</title></rect>\n";
  const std::string text = shortened(bar.name, width - 4);
  if (!text.empty() && height >= textHeight)
    bars += label(x + width / 2, y + height / 2, "middle", text);
}

void Chart::addBand(const Band &band) {
  std::vector<double> rowsFree(band.units);
  std::vector<Piece> pieces;
  for (const Bar &bar : band.bars)
    takeRows(bar, rowsFree, pieces);

  const double rowHeight = std::min(tallestRow, tallestBand / rowsFree.size());
  const double height = rowHeight * rowsFree.size();
  grounds +=
      "<rect" + box(leftMargin, bottom, xOf(end) - leftMargin, height) + " class=\"band\"/>\n";
  const double nameRight = leftMargin - 8;
  const double middle = bottom + height / 2;
  const double lift = band.units > 1 ? textHeight * 0.6 : 0;
  grounds += label(nameRight, middle - lift, "end", shortened(band.name, nameRight - 16));
  if (band.units > 1)
    grounds += label(nameRight, middle + lift, "end faint", std::to_string(band.units) + " units");
  for (const Piece &piece : pieces)
    addPiece(piece, rowHeight);
  bottom += height + bandGap;
}

std::string Chart::axis() const {
  const double least = end * leastTickDistance / (xOf(end) - leftMargin);
  const double power = std::pow(10, std::floor(std::log10(least)));
  const double step = power * (least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
  std::string text;
  for (int tick = 0; tick * step <= end * (1 + 1e-9); ++tick)
    text +=
        verticalLine(tick * step, "tick") + label(xOf(tick * step), bottom + textHeight, "middle",
                                                  tick == 0 ? "0" : durationText(tick * step));
  return text;
}

void Chart::write(std::ostream &out) const {
  constexpr std::string_view styles = R"(.bar { stroke: #444; stroke-width: 0.5 }
.tick { stroke: #d8d8d8 }
.bound { stroke: #c22; stroke-dasharray: 5 3 }
)";
  out << opening(style.width, std::ceil(bottom + axisHeight), styles)
      << label(leftMargin, 18, "title", style.title) << grounds << axis() << bars
      << verticalLine(style.lowerBound, "bound")
      << label(xOf(style.lowerBound), topMargin - textHeight - 2, "end faint",
               "lower bound " + durationText(style.lowerBound))
      << "</svg>\n";
}

} // namespace

void drawGantt(std::ostream &out, const Plan &plan, const Schedule &schedule,
               const ChartStyle &style) {
  Chart chart(style, schedule.makespan);
  for (const Band &band : collectBands(plan, schedule))
    chart.addBand(band);
  chart.write(out);
}

} // namespace memcuda::plan

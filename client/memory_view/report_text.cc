#include "client/memory_view/report_text.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/output.h"
#include "client/memory_view/table.h"
#include "core/base/units.h"
#include "core/reports/layout.h"
#include "core/reports/report_tables.h"

namespace berth {
namespace {

constexpr int64_t kColumns = 80;
constexpr int64_t kCells = 4 * kColumns;

// What a cell of the map shows: a MemoryKind, or one of these.
constexpr int kPadding = v1::MemoryKind_ARRAYSIZE;
constexpr int kHole = kPadding + 1;

struct Look {
  char letter;
  int colour;  // Of the terminal's 256.
};

constexpr auto kLooks = std::to_array<Look>({{'#', 68},
                                             {'t', 214},
                                             {'v', 33},
                                             {'o', 135},
                                             {'a', 36},
                                             {'w', 169},
                                             {'c', 38},
                                             {'f', 107},
                                             {'k', 246},
                                             {'x', 167},
                                             {'.', 240}});
static_assert(kLooks.size() == kHole + 1);

std::string Draw(int content, bool colour) {
  const Look& look = kLooks[content];
  if (!colour || content == kHole) return {look.letter};
  return absl::StrCat("\x1b[30;48;5;", look.colour, "m", std::string(1, look.letter), "\x1b[0m");
}

// A cell shows what it has most of, and is a hole only if it has nothing else: one small buffer is
// enough to divide two holes.
std::vector<int> Cells(const v1::MemoryReport& report, int64_t cell_bytes) {
  std::vector<std::array<int64_t, kHole>> shares(kCells);
  const auto add = [&](int64_t begin, int64_t end, int content) {
    for (int64_t cell = begin / cell_bytes; cell < kCells && cell * cell_bytes < end; ++cell) {
      shares[cell][content] +=
          std::min(end, (cell + 1) * cell_bytes) - std::max(begin, cell * cell_bytes);
    }
  };
  for (const v1::MemoryChunk& chunk : report.chunks()) {
    if (!chunk.in_use() || chunk.offset() < 0) continue;
    const int64_t used = chunk.requested_bytes() > 0 ? chunk.requested_bytes() : chunk.bytes();
    add(chunk.offset(), chunk.offset() + used,
        v1::MemoryKind_IsValid(chunk.kind()) ? chunk.kind() : 0);
    add(chunk.offset() + used, chunk.offset() + chunk.bytes(), kPadding);
  }
  std::vector<int> cells;
  for (auto& share : shares) {
    if (share[kPadding] < cell_bytes / 2) share[kPadding] = 0;
    const auto most = std::ranges::max_element(share);
    cells.push_back(*most == 0 ? kHole : static_cast<int>(most - share.begin()));
  }
  return cells;
}

std::string Wrapped(const std::string& text, std::string_view first_indent = "") {
  std::string lines(first_indent);
  size_t line_start = 0;
  bool first = true;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (!first && lines.size() - line_start + word.size() >= kColumns) {
      line_start = lines.size() + 1;
      absl::StrAppend(&lines, "\n", std::string(first_indent.size(), ' '));
    } else if (!first) {
      lines += ' ';
    }
    lines += Printable(word);
    first = false;
  }
  return lines + "\n";
}

std::string FormatVerdict(const v1::MemoryReport& report) {
  if (!report.has_verdict()) return "";
  std::string text = Wrapped(report.verdict().summary());
  for (const std::string& line : report.verdict().details()) text += Wrapped(line, "- ");
  for (const std::string& line : report.verdict().suggestions()) text += Wrapped(line, "- ");
  return text;
}

std::string FormatLaidOut(const v1::ReportTable& table) {
  std::vector<TableRow> rows;
  for (const v1::ReportRow& row : table.rows())
    rows.emplace_back(row.cells().begin(), row.cells().end());
  rows[0][0] = table.title();
  for (std::string& heading : rows[0]) absl::AsciiStrToUpper(&heading);
  return FormatTable(rows, table.first_number());
}

std::string FormatInferences(const v1::MemoryReport& report) {
  std::string text = report.inferences().empty() ? "" : "Inferred, not read from the log:\n";
  for (const std::string& line : report.inferences()) text += Wrapped(line, "- ");
  return text;
}

}  // namespace

std::string FormatTotals(const v1::MemoryReport& report) {
  const v1::ReportLayout layout = LayOut(report);
  std::string text;
  for (const std::string& line : layout.totals()) text += Printable(line) + "\n";
  return text;
}

std::string FormatMap(const v1::MemoryReport& report, bool colour) {
  if (report.chunks().empty()) return "";
  const v1::MemoryChunk& last = *report.chunks().rbegin();
  const int64_t extent = std::max({report.limit_bytes(), last.offset() + last.bytes(), kCells});
  const int64_t cell_bytes = (extent + kCells - 1) / kCells;
  const std::vector<int> cells = Cells(report, cell_bytes);
  std::string text;
  for (int64_t cell = 0; cell < kCells; ++cell) {
    absl::StrAppend(&text, Draw(cells[cell], colour), (cell + 1) % kColumns == 0 ? "\n" : "");
  }
  for (const int content : std::set(cells.begin(), cells.end())) {
    const std::string_view name = content == kHole ? "free"
                                  : content == kPadding
                                      ? "padding"
                                      : KindName(static_cast<v1::MemoryKind>(content));
    absl::StrAppend(&text, Draw(content, colour), " ", name, "  ");
  }
  return absl::StrCat(text, "(", FormatBytes(cell_bytes), " each)\n");
}

std::string FormatReport(const v1::MemoryReport& report, bool colour) {
  std::vector<std::string> parts = {FormatVerdict(report),
                                    FormatTotals(report) + FormatMap(report, colour)};
  const v1::ReportLayout layout = LayOut(report);
  for (const v1::ReportTable& table : layout.tables()) parts.push_back(FormatLaidOut(table));
  parts.push_back(FormatInferences(report));
  std::erase(parts, "");
  return absl::StrJoin(parts, "\n");
}

}  // namespace berth

#include "client/memory_view/report_text.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/output.h"
#include "client/memory_view/table.h"
#include "core/base/units.h"
#include "core/reports/report_tables.h"

namespace berth {
namespace {

constexpr int64_t kColumns = 80;
constexpr int64_t kCells = 4 * kColumns;
constexpr size_t kBuffersListed = 10;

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

std::string FormatOwners(const v1::MemoryReport& report) {
  if (report.owners().empty()) return "";
  std::vector<TableRow> rows = {{"OWNER", "KIND", "BUFFERS", "ON DEVICE", "EVICTED"}};
  for (const v1::MemoryHolder& owner : report.owners()) {
    std::string name = owner.name();
    for (const v1::MemoryHolder::Share& share : owner.kinds()) {
      rows.push_back({std::exchange(name, ""), std::string(KindName(share.kind())),
                      FormatCount(share.buffer_count()), FormatBytes(share.in_use_bytes()),
                      FormatBytes(share.evicted_bytes())});
    }
  }
  rows.push_back(
      {"total", "", "", FormatBytes(report.in_use_bytes()), FormatBytes(report.evicted_bytes())});
  return FormatTable(rows, 2);
}

std::string FormatLargest(const v1::MemoryReport& report) {
  std::vector<const v1::MemoryChunk*> named;
  for (const v1::MemoryChunk& chunk : report.chunks()) {
    if (!chunk.name().empty()) named.push_back(&chunk);
  }
  if (named.empty()) return "";
  std::ranges::stable_sort(named, std::greater(), &v1::MemoryChunk::bytes);
  named.resize(std::min(named.size(), kBuffersListed));
  std::vector<TableRow> rows = {{"LARGEST BUFFERS", "OWNER", "KIND", "SIZE"}};
  for (const v1::MemoryChunk* chunk : named) {
    rows.push_back({chunk->name(), chunk->owner(), std::string(KindName(chunk->kind())),
                    FormatBytes(chunk->bytes())});
  }
  return FormatTable(rows, 3);
}

std::string FormatInferences(const v1::MemoryReport& report) {
  std::string text = report.inferences().empty() ? "" : "Inferred, not read from the log:\n";
  for (const std::string& line : report.inferences()) text += Wrapped(line, "- ");
  return text;
}

}  // namespace

std::string FormatTotals(const v1::MemoryReport& report) {
  if (report.limit_bytes() == 0) return "";
  std::string text = absl::StrCat(report.device(), report.device().empty() ? "" : ": ",
                                  FormatBytes(report.in_use_bytes()), " in use of ",
                                  FormatBytes(report.limit_bytes()));
  if (report.peak_bytes() > 0) absl::StrAppend(&text, ", peak ", FormatBytes(report.peak_bytes()));
  if (!report.chunks().empty()) {
    absl::StrAppend(&text, ", largest hole ", FormatBytes(report.largest_hole_bytes()));
  }
  text = Printable(text) + "\n";
  if (report.host_limit_bytes() > 0) {
    absl::StrAppend(&text, "Evicted to the host: ", FormatBytes(report.evicted_bytes()), " of ",
                    FormatBytes(report.host_limit_bytes()), "\n");
  }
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
  std::vector<std::string> parts = {
      FormatVerdict(report), FormatTotals(report) + FormatMap(report, colour), FormatOwners(report),
      FormatLargest(report), FormatInferences(report)};
  std::erase(parts, "");
  return absl::StrJoin(parts, "\n");
}

}  // namespace berth

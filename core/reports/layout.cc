#include "core/reports/layout.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/base/units.h"
#include "core/reports/report_tables.h"

namespace berth {
namespace {

constexpr int kRowsListed = 10;

void AddRow(v1::ReportTable& table, std::initializer_list<std::string_view> cells) {
  v1::ReportRow& row = *table.add_rows();
  for (const std::string_view cell : cells) row.add_cells(cell);
}

v1::ReportTable NewTable(std::string_view id, std::string_view title, int first_number,
                         std::initializer_list<std::string_view> headings) {
  v1::ReportTable table;
  table.set_id(id);
  table.set_title(title);
  table.set_first_number(first_number);
  AddRow(table, headings);
  return table;
}

v1::ReportTable TensorsAtPeak(const v1::StepMemory& step) {
  v1::ReportTable table =
      NewTable("at-peak", "Largest tensors at the peak", 3, {"Tensor", "Type", "Kind", "Size"});
  for (const v1::StepMemory::Share& share : step.at_peak()) {
    absl::StrAppend(table.mutable_note(), table.note().empty() ? "" : ", ", KindName(share.kind()),
                    " ", FormatBytes(share.bytes()));
  }
  for (const v1::StepMemory::Tensor& tensor : step.tensors()) {
    if (tensor.first() > step.peak_instruction() || tensor.last() < step.peak_instruction())
      continue;
    AddRow(table,
           {tensor.name(), tensor.type(), KindName(tensor.kind()), FormatBytes(tensor.bytes())});
    if (table.rows_size() > kRowsListed) break;
  }
  return table;
}

v1::ReportTable Holders(const v1::MemoryReport& report) {
  v1::ReportTable table =
      NewTable("owners", "Owners", 2, {"Owner", "Kind", "Buffers", "On device", "Evicted"});
  for (const v1::MemoryHolder& owner : report.owners()) {
    std::string_view name = owner.name();
    for (const v1::MemoryHolder::Share& share : owner.kinds()) {
      AddRow(table,
             {std::exchange(name, ""), KindName(share.kind()), FormatCount(share.buffer_count()),
              FormatBytes(share.in_use_bytes()), FormatBytes(share.evicted_bytes())});
    }
  }
  if (report.owners().empty()) return table;
  AddRow(table, {"total", "", "", FormatBytes(report.in_use_bytes()),
                 FormatBytes(report.evicted_bytes())});
  return table;
}

v1::ReportTable LargestBuffers(const v1::MemoryReport& report) {
  std::vector<const v1::MemoryChunk*> named;
  for (const v1::MemoryChunk& chunk : report.chunks()) {
    if (!chunk.name().empty()) named.push_back(&chunk);
  }
  std::ranges::stable_sort(named, std::greater(), &v1::MemoryChunk::bytes);
  named.resize(std::min<size_t>(named.size(), kRowsListed));
  v1::ReportTable table =
      NewTable("largest", "Largest buffers", 3, {"Buffer", "Owner", "Kind", "Size"});
  for (const v1::MemoryChunk* chunk : named) {
    AddRow(table,
           {chunk->name(), chunk->owner(), KindName(chunk->kind()), FormatBytes(chunk->bytes())});
  }
  return table;
}

void AddTotals(const v1::MemoryReport& report, v1::ReportLayout& layout) {
  if (report.limit_bytes() == 0) return;
  std::string& line = *layout.add_totals();
  absl::StrAppend(&line, report.device(), report.device().empty() ? "" : ": ",
                  FormatBytes(report.in_use_bytes()), " in use of ",
                  FormatBytes(report.limit_bytes()));
  if (report.peak_bytes() > 0) absl::StrAppend(&line, ", peak ", FormatBytes(report.peak_bytes()));
  if (!report.chunks().empty()) {
    absl::StrAppend(&line, ", largest hole ", FormatBytes(report.largest_hole_bytes()));
  }
  if (report.host_limit_bytes() > 0) {
    layout.add_totals(absl::StrCat("Evicted to the host: ", FormatBytes(report.evicted_bytes()),
                                   " of ", FormatBytes(report.host_limit_bytes())));
  }
  if (report.has_step()) {
    layout.add_totals(
        absl::StrCat("The step's own peak: ", report.step().lower_bound() ? "at least " : "",
                     FormatBytes(report.step().peak_bytes())));
  }
}

}  // namespace

v1::ReportLayout LayOut(const v1::MemoryReport& report) {
  v1::ReportLayout layout;
  AddTotals(report, layout);
  for (const v1::ReportTable& table :
       {TensorsAtPeak(report.step()), Holders(report), LargestBuffers(report)}) {
    if (table.rows_size() > 1) *layout.add_tables() = table;
  }
  for (int kind = 0; kind < v1::MemoryKind_ARRAYSIZE; ++kind) {
    layout.add_kind_names(KindName(static_cast<v1::MemoryKind>(kind)));
  }
  return layout;
}

}  // namespace berth

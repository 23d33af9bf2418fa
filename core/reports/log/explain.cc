#include "core/reports/log/explain.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/units.h"
#include "core/memory/tag.h"
#include "core/reports/log/allocator_log.h"
#include "core/reports/log/heap_map.h"
#include "core/reports/log/log_text.h"
#include "core/reports/log/other_logs.h"
#include "core/reports/log/verdict.h"
#include "core/reports/report_tables.h"

namespace berth {
namespace {

struct ElementType {
  std::string_view in_log;
  std::string_view name;
  int bytes;
};

// The likeliest type of each width comes first.
constexpr auto kElementTypes = std::to_array<ElementType>({{"float", "float32", 4},
                                                           {"double", "float64", 8},
                                                           {"half", "float16", 2},
                                                           {"uint8", "uint8", 1},
                                                           {"complex128", "complex128", 16},
                                                           {"bfloat16", "bfloat16", 2},
                                                           {"bool", "bool", 1},
                                                           {"complex64", "complex64", 8},
                                                           {"int8", "int8", 1},
                                                           {"int16", "int16", 2},
                                                           {"int32", "int32", 4},
                                                           {"int64", "int64", 8}});

double ElementsOf(std::string_view shape) {
  double elements = 1;
  for (const std::string_view text :
       absl::StrSplit(shape, absl::ByAnyChar("[,]"), absl::SkipEmpty())) {
    double size = 0;
    if (absl::SimpleAtod(text, &size))
      elements = std::min(elements * std::min(size, 0x1p55), 0x1p55);
  }
  return elements;
}

// The type that the log names, or else the one under which the shape has the printed size.
const ElementType* TypeOfTensor(const AllocatorLog& log) {
  const auto found = std::ranges::find_if(kElementTypes, [&](const ElementType& type) {
    const double bytes = ElementsOf(log.shape) * type.bytes;
    const bool agrees =
        log.printed_request_bytes && std::abs(bytes - *log.printed_request_bytes) < bytes / 20;
    return log.dtype.empty() ? agrees
                             : log.dtype == type.in_log && (agrees || !log.printed_request_bytes);
  });
  return log.shape.empty() || found == kElementTypes.end() ? nullptr : &*found;
}

void SetRequest(const AllocatorLog& log, v1::MemoryReport& report) {
  v1::MemoryRequest& request = *report.mutable_refused();
  request.set_node(log.node);
  request.set_shape(log.shape);
  const ElementType* type = TypeOfTensor(log);
  request.set_dtype(type == nullptr ? log.dtype : type->name);
  if (log.rounded_request_bytes) {
    request.set_bytes(*log.rounded_request_bytes);
  } else if (type != nullptr) {
    request.set_bytes(AlignedBytes(std::llround(ElementsOf(log.shape) * type->bytes)));
    report.add_inferences(absl::StrCat("The request's exact size is inferred from its shape, at ",
                                       type->bytes, " bytes an element and rounded up to 256."));
  } else if (!log.printed_request_bytes && !log.shape.empty() && log.dtype.empty()) {
    request.set_bytes(AlignedBytes(std::llround(ElementsOf(log.shape) * 4)));
    request.set_approximate(true);
    report.add_inferences("The log names no type, so the request's size is that of float32.");
  } else if (log.printed_request_bytes) {
    int64_t unit = 1;
    while (unit * kKiB <= *log.printed_request_bytes) unit *= kKiB;
    request.set_bytes(AlignedBytes(*log.printed_request_bytes - unit / 200));
    request.set_approximate(true);
    report.add_inferences("The request's size is approximate: the log gives only two decimals.");
  }
}

void SetTotals(const AllocatorLog& log, const HeapMap& map, v1::MemoryReport& report) {
  const int64_t listed_bytes = map.in_use_bytes + map.hole_bytes;
  report.set_in_use_bytes(log.in_use_bytes.value_or(map.in_use_bytes));
  report.set_mapped_bytes(log.pool_bytes.value_or(map.complete ? listed_bytes : 0));
  report.set_limit_bytes(log.limit_bytes.value_or(report.mapped_bytes()));
  report.set_peak_bytes(log.peak_bytes.value_or(0));
  report.set_allocation_count(log.allocation_count.value_or(0));
  report.set_largest_allocation_bytes(log.largest_allocation_bytes.value_or(0));
  if (!log.limit_bytes && report.limit_bytes() > 0) {
    report.add_inferences("The limit is missing, and is inferred to be the sum of all chunks.");
  }
  if (report.limit_bytes() > 0 && (log.in_use_bytes || map.complete)) {
    report.set_free_bytes(std::max<int64_t>(report.limit_bytes() - report.in_use_bytes(), 0));
    return;
  }
  report.clear_limit_bytes();
  for (const AllocatorLog::Bin& bin : log.bins)
    report.set_free_bytes(report.free_bytes() + bin.free_bytes);
  if (report.free_bytes() > 0) {
    report.add_inferences(
        "The totals are missing, so what is free is inferred from the bins, to two decimals.");
  }
}

// Where the bins count chunks in use, they know the padding of all of them.
void SetPadding(const AllocatorLog& log, v1::MemoryReport& report) {
  int64_t by_bins = 0;
  for (const AllocatorLog::Bin& bin : log.bins) {
    by_bins += std::max<int64_t>(bin.in_use_bytes - bin.requested_bytes, 0);
  }
  if (by_bins > 0) {
    report.set_padding_bytes(by_bins);
    report.add_inferences("The padding is inferred from the bins, which give it to two decimals.");
  } else if (const int64_t cells = std::ranges::count(log.picture, 'x');
             cells > 0 && report.padding_bytes() == 0) {
    report.set_padding_bytes(
        (report.mapped_bytes() > 0 ? report.mapped_bytes() : report.limit_bytes()) / 100 * cells);
    report.add_inferences(
        "The padding is inferred from the x marks in the log's picture, each 1% of the heap.");
  }
}

absl::StatusOr<v1::MemoryReport> ExplainFlattened(std::string_view flat) {
  const AllocatorLog log = ParseAllocatorLog(flat);
  v1::MemoryReport report;
  if (ExplainPyTorch(flat, report) || ExplainAsyncAllocator(flat, report)) return report;
  const bool has_figures = log.in_use_bytes && (log.printed_request_bytes || !log.shape.empty());
  if (!has_figures && ExplainXla(flat, report)) return report;
  if (log.failure_count == 0) {
    if (ExplainHostFailure(flat, report) || ExplainSymptom(flat, report)) return report;
    if (!log.warning_bytes && !log.driver_refused && !log.collected_garbage) {
      return InvalidArgument(
          "found no failure of memory here, of TensorFlow, XLA, PyTorch or the host. Look in the "
          "program's standard error for the lines around \"out of memory\" or \"OOM\".");
    }
  }
  report.set_device(log.allocator);
  const HeapMap map = MapHeap(log);
  if (log.failure_count > 0) SetRequest(log, report);
  SetTotals(log, map, report);
  SetChunks(map.chunks, report);
  for (const std::string& inference : map.inferences) report.add_inferences(inference);
  SetPadding(log, report);
  *report.mutable_verdict() = JudgeLog(log, map, report);
  return report;
}

}  // namespace

absl::StatusOr<v1::MemoryReport> ExplainAllocatorLog(std::string_view text) {
  const std::string flat = FlattenLog(text);
  BERTH_ASSIGN_OR_RETURN(v1::MemoryReport report, ExplainFlattened(flat));
  AddLargestHolders(flat, *report.mutable_verdict());
  return report;
}

}  // namespace berth

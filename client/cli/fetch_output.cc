#include "client/cli/fetch_output.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/files/file.h"
#include "client/files/npy.h"
#include "core/base/status.h"
#include "core/base/utf8.h"

namespace berth {
namespace {

constexpr int kMostTextValues = 16;
constexpr int kMostJsonValues = 100000;

// JSON has no NaN or infinity, so those are strings, as in the JSON of Protocol Buffers.
std::string ElementAsJson(const HostTensor& tensor, int64_t i) {
  if (tensor.dtype() == DType::kString) return JsonString(tensor.values<std::string>()[i]);
  if (tensor.dtype() == DType::kBool) return tensor.IntegerAt(i) ? "true" : "false";
  if (tensor.dtype() == DType::kUint64) return absl::StrCat(tensor.values<uint64_t>()[i]);
  if (IsInteger(tensor.dtype())) return absl::StrCat(tensor.IntegerAt(i));
  const double value = tensor.DoubleAt(i);
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  return absl::StrFormat("%.*g", tensor.dtype() == DType::kFloat64 ? 17 : 9, value);
}

std::string TensorAsJson(const HostTensor& tensor) {
  std::string json =
      absl::StrCat(R"({"dtype":")", tensor.dtype(), R"(","shape":)", ShapeString(tensor.shape()));
  if (tensor.elements() > kMostJsonValues) return json + "}";
  json += R"(,"values":[)";
  for (int64_t i = 0; i < tensor.elements(); ++i) {
    absl::StrAppend(&json, i == 0 ? "" : ",", ElementAsJson(tensor, i));
  }
  return json + "]}";
}

}  // namespace

std::string StepAsText(const std::vector<std::string>& names, const StepOutput& step,
                       bool numbered) {
  std::vector<std::string> parts;
  if (numbered || names.empty()) parts.push_back(absl::StrCat("step ", step.report.number()));
  for (size_t i = 0; i < names.size(); ++i) {
    const HostTensor& tensor = step.fetches[i];
    parts.push_back(absl::StrCat(names[i], " = ", tensor.rank() == 0 ? "" : tensor.Describe() + " ",
                                 tensor.Summarize(kMostTextValues)));
  }
  return absl::StrJoin(parts, numbered ? "  " : "\n");
}

std::string StepAsJson(const std::vector<std::string>& names, const StepOutput& step) {
  std::string json = absl::StrCat(R"({"step":)", step.report.number(), R"(,"compile_nanoseconds":)",
                                  step.report.compile_nanoseconds(), R"(,"run_nanoseconds":)",
                                  step.report.run_nanoseconds(), R"(,"fetches":{)");
  for (size_t i = 0; i < names.size(); ++i) {
    absl::StrAppend(&json, i == 0 ? "" : ",", JsonString(names[i]), ":",
                    TensorAsJson(step.fetches[i]));
  }
  return json + "}}";
}

absl::Status SaveFetches(const std::vector<std::string>& names,
                         const std::vector<HostTensor>& fetches, const std::string& directory) {
  std::set<std::string> taken;
  for (size_t i = 0; i < names.size(); ++i) {
    std::string stem(absl::StripSuffix(names[i], ":0"));
    std::ranges::replace_if(
        stem, [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
    while (!taken.insert(stem).second) stem += '_';
    BERTH_RETURN_IF_ERROR(
        WriteFile(absl::StrCat(directory, "/", stem, ".npy"), EncodeNpy(fetches[i])));
  }
  return absl::OkStatus();
}

}  // namespace berth

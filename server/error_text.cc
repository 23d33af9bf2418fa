#include "server/error_text.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/diagnosis.h"
#include "core/base/utf8.h"
#include "core/reports/report.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

constexpr std::string_view kCutMark = " ... (the rest is too long for this client)";
constexpr size_t kMaxTaggedNameBytes = 1000;

std::optional<Diagnosis::Node> NodeAtFault(const absl::Status& error) {
  const std::vector<Diagnosis> diagnoses = AttachedDiagnoses(error);
  if (!diagnoses.empty() && !diagnoses[0].nodes.empty()) return diagnoses[0].nodes[0];
  if (const std::optional<v1::MemoryReport> report = AttachedMemoryReport(error)) {
    return Diagnosis::Node{report->refused().node(), report->refused().op()};
  }
  return std::nullopt;
}

bool FitsInATag(std::string_view name) {
  return !name.empty() && name.size() <= kMaxTaggedNameBytes &&
         std::ranges::all_of(
             name, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_./->", c); });
}

// 1.1 reads the first form and later clients the second. The second must come last, or 2.x takes
// quadratic time over what follows it.
std::string Tags(const absl::Status& error) {
  const std::optional<Diagnosis::Node> node = NodeAtFault(error);
  if (!node || !FitsInATag(node->name)) return "";
  return absl::StrCat(" [[Node: ", node->name, " = ", FitsInATag(node->op) ? node->op : "Op",
                      "]] [[{{node ", node->name, "}}]]");
}

// Clients take the first "[[" or "{{" for a tag.
std::string WithoutFalseTags(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if ((c == '[' || c == '{') && result.ends_with(c)) result += ' ';
    result += c;
  }
  return result;
}

bool IsPercentEncoded(char c) { return !absl::ascii_isprint(c) || c == '%'; }

std::string AsOneAsciiLine(std::string_view text) {
  std::string line;
  for (const char c : text) {
    if (c == '%') {
      line += " percent";
    } else if (!IsPercentEncoded(c)) {
      line += c;
    } else if (!absl::ascii_isspace(c)) {
      line += '?';
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return line;
}

size_t LimitOf(ErrorRoute route, bool tagged) {
  switch (route) {
    case ErrorRoute::kTensorFlowBody:
      return tagged ? 1 << 20 : 16000;
    case ErrorRoute::kOldTensorFlowStatus:
      return 15000;
    default:
      return 7000;
  }
}

// `text` is valid UTF-8, and stays so.
std::string CutToFit(std::string text, size_t limit) {
  size_t encoded = 0, fitting = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (encoded + kCutMark.size() <= limit && (text[i] & 0xc0) != 0x80) fitting = i;
    encoded += IsPercentEncoded(text[i]) ? 3 : 1;
    if (encoded > limit) return absl::StrCat(text.substr(0, fitting), kCutMark);
  }
  return text;
}

}  // namespace

ErrorRoute StatusRouteFor(std::string_view user_agent) {
  const bool old =
      absl::StrContains(user_agent, "grpc-c/1.0.") || absl::StrContains(user_agent, "grpc-c/0.");
  return old ? ErrorRoute::kOldTensorFlowStatus : ErrorRoute::kTensorFlowStatus;
}

std::string ErrorText(const absl::Status& error, ErrorRoute route) {
  std::string text = ToValidUtf8(error.message());
  std::string tags;
  if (route != ErrorRoute::kPlainStatus) {
    text = WithoutFalseTags(text);
    tags = Tags(error);
  }
  if (route == ErrorRoute::kOldTensorFlowStatus) text = AsOneAsciiLine(text);
  return CutToFit(std::move(text), LimitOf(route, !tags.empty()) - tags.size()) + tags;
}

}  // namespace berth

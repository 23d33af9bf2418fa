#include "core/reports/log/log_text.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "core/base/units.h"

namespace berth {

LogPattern::LogPattern(std::string_view pattern)
    : RE2(absl::StrReplaceAll(pattern, {{"SIZE", R"((\d+(?:\.\d+)?(?: ?[KMGT]iB| bytes|B)?))"},
                                        {"NAME", R"(([\w./:-]+))"}}),
          RE2::Latin1) {}

std::string FlattenLog(std::string_view text) {
  std::string flat(text);
  RE2::GlobalReplace(&flat, LogPattern(R"(\x1b\[[0-9;]*m)"), "");
  RE2::GlobalReplace(&flat, LogPattern(R"(20\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?:?)"), " ");
  // Web pages have spaces that do not break, and notebooks and JSON logs escape their line ends.
  RE2::GlobalReplace(&flat, LogPattern(R"((?:\s|\xc2\xa0|\\n)(?:[\s>]|\xc2\xa0|\\[nt])*)"), " ");
  return flat;
}

std::string FindInLog(std::string_view text, const LogPattern& pattern) {
  std::string found;
  RE2::PartialMatch(text, pattern, &found);
  return found;
}

std::optional<int64_t> LoggedSize(std::string_view text) {
  const absl::StatusOr<int64_t> bytes = ParseSize(absl::StripSuffix(text, " bytes"));
  return bytes.ok() ? std::optional(*bytes) : std::nullopt;
}

v1::MemoryVerdict MakeVerdict(v1::MemoryVerdict::Cause cause, const std::string& summary,
                              std::initializer_list<std::string_view> suggestions) {
  v1::MemoryVerdict verdict;
  verdict.set_cause(cause);
  verdict.set_summary(summary);
  for (const std::string_view suggestion : suggestions) verdict.add_suggestions(suggestion);
  return verdict;
}

v1::MemoryVerdict HostVerdict(std::string_view cause) {
  return MakeVerdict(v1::MemoryVerdict::CAUSE_HOST_MEMORY,
                     absl::StrCat("The host's memory (RAM) ran out, and not the card's. ", cause),
                     {"Hold less data at once: read it in batches, and keep shuffle buffers, "
                      "caches and workers few. Or ask for more RAM."});
}

std::string DescribeRequest(const v1::MemoryRequest& request) {
  std::string text = request.approximate() ? "about " + FormatBytes(request.bytes())
                                           : FormatExactBytes(request.bytes());
  if (!request.shape().empty()) {
    absl::StrAppend(&text, " for a ", request.dtype(), request.shape(), " tensor");
  }
  if (!request.node().empty()) absl::StrAppend(&text, " at node \"", request.node(), "\"");
  return text;
}

}  // namespace berth

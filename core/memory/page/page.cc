#include "core/memory/page/page.h"

#include <string_view>

#include "absl/strings/str_replace.h"
#include "google/protobuf/util/json_util.h"

namespace berth {
namespace {

// page.html, with its style sheet and scripts inside.
constexpr std::string_view kTemplate =
#include "core/memory/page/page.inc"
    ;

}  // namespace

std::string MemoryPage(const v1::MemoryReport& report) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(report, &json, options).ok()) json = "null";
  // Without a "<", nothing in a name can end the script element.
  absl::StrReplaceAll({{"<", "\\u003c"}}, &json);
  return absl::StrReplaceAll(kTemplate, {{"@REPORT@", json}});
}

}  // namespace berth

#include "core/reports/page/page.h"

#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/reports/layout.h"
#include "google/protobuf/util/json_util.h"

namespace berth {
namespace {

// page.html, with its style sheet and scripts inside.
constexpr std::string_view kTemplate =
#include "core/reports/page/page.inc"
    ;

}  // namespace

std::string PageJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(message, &json, options).ok()) json = "null";
  // Without a "<", nothing in a name can end the script element.
  absl::StrReplaceAll({{"<", "\\u003c"}}, &json);
  return json;
}

std::string MemoryPage(const v1::MemoryReport& report, std::string_view last_script) {
  const std::string end =
      last_script.empty() ? "</body>" : absl::StrCat("<script>", last_script, "</script></body>");
  return absl::StrReplaceAll(kTemplate,
                             {{"@REPORT@", PageJson(WithLayout(report))}, {"</body>", end}});
}

}  // namespace berth

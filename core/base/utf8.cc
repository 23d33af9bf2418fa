#include "core/base/utf8.h"

#include "absl/strings/str_format.h"
#include "utf8_validity.h"

namespace berth {

std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  while (true) {
    const size_t length = utf8_range::SpanStructurallyValid(text);
    valid += text.substr(0, length);
    if (length == text.size()) return valid;
    valid += "\uFFFD";
    text.remove_prefix(length + 1);
  }
}

std::string JsonString(std::string_view text) {
  std::string json = "\"";
  for (const unsigned char c : ToValidUtf8(text)) {
    if (c == '\n') {
      json += "\\n";
    } else if (c < ' ') {
      absl::StrAppendFormat(&json, "\\u%04x", c);
    } else {
      if (c == '"' || c == '\\') json += '\\';
      json += static_cast<char>(c);
    }
  }
  return json + '"';
}

}  // namespace berth

#include "client/cli/output.h"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/utf8.h"
#include "google/protobuf/json/json.h"

namespace berth {
namespace {

// Text that does not end its line is a status line.
void Write(std::FILE* stream, std::string_view text) {
  static std::mutex mutex;
  static bool status_is_showing = false;
  const std::lock_guard lock(mutex);
  if (std::exchange(status_is_showing, !text.empty() && !text.ends_with('\n'))) {
    std::fputs("\r\33[K", stderr);
  }
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

void PrintLabelled(std::string_view label, int colour, std::string_view text) {
  Write(stderr, UsesColour(stderr)
                    ? absl::StrFormat("\33[1;%dm%s:\33[0m %s\n", colour, label, Printable(text))
                    : absl::StrFormat("%s: %s\n", label, Printable(text)));
}

}  // namespace

bool UsesColour(std::FILE* stream) {
  const char* terminal = std::getenv("TERM");
  const char* no_colour = std::getenv("NO_COLOR");
  return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
         !(terminal && std::string_view(terminal) == "dumb");
}

std::string Printable(std::string_view text) {
  std::string result;
  for (const unsigned char c : ToValidUtf8(text)) {
    if ((c < ' ' && c != '\n' && c != '\t') || c == 0x7f) {
      absl::StrAppendFormat(&result, "\\x%02x", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

std::string ToJson(const google::protobuf::Message& message) {
  google::protobuf::json::PrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_fields_with_no_presence = true;
  options.unquote_int64_if_possible = true;
  std::string json;
  const absl::Status status = google::protobuf::json::MessageToJsonString(message, &json, options);
  return status.ok() ? json : JsonString(status.message());
}

void PrintLine(std::string_view line) { Write(stdout, absl::StrCat(line, "\n")); }

void PrintError(const absl::Status& error, bool json, std::string_view more_json) {
  if (!json) return PrintLabelled("error", /*red*/ 31, error.message());
  PrintLine(absl::StrCat(R"({"error":{"code":")", absl::StatusCodeToString(error.code()),
                         R"(","message":)", JsonString(error.message()), more_json, "}}"));
}

void PrintWarning(std::string_view text) { PrintLabelled("warning", /*yellow*/ 33, text); }

void PrintNote(std::string_view text) { Write(stderr, Printable(text) + "\n"); }

void PrintStatusLine(std::string_view text) { Write(stderr, Printable(text)); }

}  // namespace berth

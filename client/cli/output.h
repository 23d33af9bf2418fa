// What the commands print.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace google::protobuf {
class Message;
}

namespace berth {

// Whether `stream` is a terminal that wants colour. NO_COLOR and TERM=dumb say that it does not.
bool UsesColour(std::FILE* stream);

// `text` with each control character but newline and tab spelt out, so that a name in somebody's
// graph cannot drive the terminal.
std::string Printable(std::string_view text);

// One line of JSON with the field names of the .proto file.
std::string ToJson(const google::protobuf::Message& message);

// Writes a line to the standard output at once.
void PrintLine(std::string_view line);

// "error: ..." on the standard error, or {"error": {"code", "message"}} on the standard output.
// `more_json` is further members of that object, each after a comma.
void PrintError(const absl::Status& error, bool json, std::string_view more_json = "");

// "warning: ..." on the standard error.
void PrintWarning(std::string_view text);

// A plain line on the standard error.
void PrintNote(std::string_view text);

// Replaces the terminal's last line with one that the next output erases.
void PrintStatusLine(std::string_view text);

}  // namespace berth

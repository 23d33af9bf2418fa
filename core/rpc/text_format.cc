#include "core/rpc/text_format.h"

#include "absl/strings/str_cat.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"

namespace berth {
namespace {

namespace pb = google::protobuf;

constexpr int kMaxTextNesting = 100;

class FirstError : public pb::io::ErrorCollector {
 public:
  void RecordError(int line, pb::io::ColumnNumber column, std::string_view text) override {
    if (message.empty()) message = absl::StrCat("line ", line + 1, ":", column + 1, ": ", text);
  }

  std::string message;
};

}  // namespace

absl::Status ParseTextFormat(std::string_view text, pb::Message& message) {
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxTextNesting);
  parser.RecordErrorsTo(&error);
  return parser.ParseFromString(text, &message) ? absl::OkStatus()
                                                : absl::InvalidArgumentError(error.message);
}

}  // namespace berth

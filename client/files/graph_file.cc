#include "client/files/graph_file.h"

#include <algorithm>
#include <utility>

#include "absl/log/globals.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/rpc/text_format.h"
#include "google/protobuf/io/coded_stream.h"

namespace berth {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view kExpected = "a GraphDef, a .meta file or a SavedModel";

bool IsText(std::string_view contents) {
  return std::ranges::none_of(contents, [](unsigned char c) { return c < '\t' || c == 0x12; });
}

// The formats have no signature, and a file of one kind often parses as another. Then it has no
// nodes, or senseless ones.
bool IsPlausible(const tensorflow::GraphDef& graph) {
  return graph.node_size() > 0 && std::ranges::all_of(graph.node(), [](const auto& node) {
           return !node.name().empty() && !node.op().empty();
         });
}

// Whether a binary file starts as one of the formats does, and ends within a field.
bool IsCutShort(std::string_view contents) {
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(contents.data()),
                                 static_cast<int>(contents.size()));
  constexpr uint32_t kLastField = 7, kVarint = 0, kDelimited = 2;
  while (const uint32_t tag = input.ReadTag()) {
    if (tag >> 3 > kLastField || ((tag & 7) != kVarint && (tag & 7) != kDelimited)) return false;
    uint32_t value = 0;
    if (!input.ReadVarint32(&value)) return true;
    if ((tag & 7) == kDelimited && !input.Skip(static_cast<int>(value))) return true;
  }
  return false;
}

tensorflow::MetaGraphDef& ServingGraph(tensorflow::SavedModel& model) {
  for (tensorflow::MetaGraphDef& meta : *model.mutable_meta_graphs()) {
    if (std::ranges::count(meta.meta_info_def().tags(), "serve") > 0) return meta;
  }
  return *model.mutable_meta_graphs(0);
}

// `parse` fills a message from the file, and says whether it could.
template <typename Parse>
std::optional<GraphFile> TryEachFormat(Parse parse, const std::string& directory) {
  GraphFile file;
  if (parse(*file.meta.mutable_graph_def()) && IsPlausible(file.meta.graph_def())) return file;
  if (parse(file.meta) && IsPlausible(file.meta.graph_def())) return file;
  tensorflow::SavedModel model;
  if (!parse(model) || model.meta_graphs().empty()) return std::nullopt;
  file = {std::move(ServingGraph(model)), directory};
  if (IsPlausible(file.meta.graph_def())) return file;
  return std::nullopt;
}

absl::StatusOr<GraphFile> DecodeBinary(std::string_view contents, const std::string& directory) {
  // Protocol Buffers logs each wrong guess.
  const absl::log_internal::ScopedMinLogLevel quiet(absl::LogSeverityAtLeast::kFatal);
  const auto parse = [&](pb::Message& message) { return message.ParseFromString(contents); };
  if (std::optional<GraphFile> file = TryEachFormat(parse, directory)) return *std::move(file);
  if (IsCutShort(contents)) {
    return InvalidArgument("it is cut short after ", contents.size(), " bytes, or else it is not ",
                           kExpected);
  }
  return InvalidArgument("it is damaged, or not ", kExpected);
}

absl::StatusOr<GraphFile> DecodeTextFormat(const std::string& text, const std::string& directory) {
  absl::Status error;
  const auto parse = [&](pb::Message& message) {
    const absl::Status parsed = ParseTextFormat(text, message);
    error.Update(parsed);
    return parsed.ok();
  };
  if (std::optional<GraphFile> file = TryEachFormat(parse, directory)) return *std::move(file);
  if (error.ok()) {
    return InvalidArgument("it has no nodes, or one without a name or an op, so it is not ",
                           kExpected);
  }
  if (text.find("node") == std::string::npos) {
    return InvalidArgument("it is text, but not ", kExpected);
  }
  const bool cut_short = std::ranges::count(text, '{') > std::ranges::count(text, '}');
  return InvalidArgument(cut_short ? "it seems cut short: " : "", error.message());
}

std::string DirectoryOf(const std::string& path) {
  const std::string absolute = AbsolutePath(path);
  return absolute.substr(0, absolute.rfind('/'));
}

}  // namespace

absl::StatusOr<GraphFile> DecodeGraphFile(std::string_view contents, const std::string& directory) {
  if (const auto kind = RecognizeFile(contents)) {
    return InvalidArgument("it is ", *kind, ", not ", kExpected);
  }
  if (contents.size() > INT32_MAX) return InvalidArgument("a graph file is limited to 2 GiB");
  const std::string text = DecodeText(contents);
  return IsText(text) ? DecodeTextFormat(text, directory) : DecodeBinary(contents, directory);
}

absl::StatusOr<GraphFile> ReadGraphFile(const std::string& path) {
  if (IsDirectory(path)) {
    for (const char* name : {"/saved_model.pb", "/saved_model.pbtxt"}) {
      if (IsFile(path + name)) return ReadGraphFile(path + name);
    }
    return InvalidArgument(path, ": it is a directory without a saved_model.pb, so it is not ",
                           kExpected);
  }
  BERTH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  absl::StatusOr<GraphFile> file = DecodeGraphFile(contents, DirectoryOf(path));
  BERTH_RETURN_IF_ERROR(About(path, file.status()));
  return file;
}

}  // namespace berth

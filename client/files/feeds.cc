#include "client/files/feeds.h"

#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/files/file.h"
#include "client/files/literal.h"
#include "client/files/npy.h"
#include "client/files/npz.h"
#include "core/base/status.h"

namespace berth {
namespace {

using Arrays = std::map<std::string, HostTensor>;

// An .npy file gives one array with no name.
absl::StatusOr<Arrays> ReadArrays(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  if (IsNpz(contents)) return DecodeNpz(contents);
  BERTH_ASSIGN_OR_RETURN(HostTensor array, DecodeNpy(contents));
  return Arrays{{"", std::move(array)}};
}

absl::StatusOr<HostTensor> Pick(const Arrays& arrays, const std::string& name) {
  if (const auto found = arrays.find(name); found != arrays.end()) return found->second;
  std::string names;
  for (const auto& [key, array] : arrays) absl::StrAppend(&names, names.empty() ? "" : ", ", key);
  return InvalidArgument("it has no array \"", name, "\", only ", names,
                         "; choose one with FILE.npz:ARRAY");
}

absl::StatusOr<HostTensor> ReadValue(const std::string& name, const std::string& value,
                                     DType dtype) {
  constexpr std::string_view kArchive = ".npz:";
  if (const size_t at = value.find(kArchive); at != std::string::npos) {
    BERTH_ASSIGN_OR_RETURN(const Arrays arrays,
                           ReadArrays(value.substr(0, at + kArchive.size() - 1)));
    return Pick(arrays, value.substr(at + kArchive.size()));
  }
  if (!absl::EndsWithIgnoreCase(value, ".npy") && !absl::EndsWithIgnoreCase(value, ".npz")) {
    absl::StatusOr<HostTensor> literal = ParseLiteral(value, dtype);
    if (literal.ok() || !Exists(value)) return literal;
  }
  BERTH_ASSIGN_OR_RETURN(const Arrays arrays, ReadArrays(value));
  return arrays.size() == 1 ? arrays.begin()->second : Pick(arrays, name);
}

absl::StatusOr<Arrays> ReadArgument(const std::string& argument, const Model& model) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || IsFile(argument)) {
    if (absl::EndsWithIgnoreCase(argument, ".npz")) return ReadArrays(argument);
    return InvalidArgument("a feed is NAME=FILE.npy, NAME=VALUE or FILE.npz");
  }
  const std::string name = argument.substr(0, equals);
  const DType dtype = model.FeedType(model.Input(name));
  BERTH_ASSIGN_OR_RETURN(HostTensor value, ReadValue(name, argument.substr(equals + 1), dtype));
  return Arrays{{name, std::move(value)}};
}

absl::Status AddFeeds(const std::string& argument, const Model& model,
                      std::vector<NamedTensor>& feeds) {
  BERTH_ASSIGN_OR_RETURN(const Arrays arrays, ReadArgument(argument, model));
  for (const auto& [name, array] : arrays) {
    NamedTensor& feed = feeds.emplace_back(model.Input(name), array);
    const DType dtype = model.FeedType(feed.name);
    if (dtype == DType::kInvalid) continue;
    BERTH_ASSIGN_OR_RETURN(feed.tensor, ConvertTensor(array, dtype));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<NamedTensor>> ReadFeeds(const std::vector<std::string>& arguments,
                                                   const Model& model) {
  std::vector<NamedTensor> feeds;
  for (const std::string& argument : arguments) {
    BERTH_RETURN_IF_ERROR(About("--feed " + argument, AddFeeds(argument, model, feeds)));
  }
  return feeds;
}

absl::StatusOr<CheckedStep::Placeholder> ReadShape(const std::string& argument,
                                                   const Model& model) {
  const absl::Status malformed =
      InvalidArgument("--shape ", argument, ": a shape is NAME=SIZE,SIZE, such as x=32,784");
  const size_t equals = argument.find('=');
  if (equals == std::string::npos) return malformed;
  CheckedStep::Placeholder placeholder;
  placeholder.name = model.Input(argument.substr(0, equals));
  placeholder.dtype = model.FeedType(placeholder.name);
  if (placeholder.dtype == DType::kInvalid) placeholder.dtype = DType::kFloat32;
  const std::string sizes = argument.substr(equals + 1);
  for (const auto size : absl::StrSplit(sizes, absl::ByAnyChar(",x []()"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &placeholder.shape.emplace_back())) return malformed;
  }
  BERTH_RETURN_IF_ERROR(About("--shape " + argument, ValidateShape(placeholder.shape)));
  return placeholder;
}

}  // namespace berth

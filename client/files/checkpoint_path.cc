#include "client/files/checkpoint_path.h"

#include "absl/strings/escaping.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "re2/re2.h"

namespace berth {
namespace {

absl::StatusOr<std::string> LatestIn(const std::string& directory) {
  const std::string list = ReadFile(directory + "/checkpoint").value_or("");
  std::string quoted, prefix;
  if (!RE2::PartialMatch(list, R"re(\bmodel_checkpoint_path: *"(.*)")re", &quoted) ||
      !absl::CUnescape(quoted, &prefix)) {
    return InvalidArgument(directory,
                           " has no \"checkpoint\" file that names the latest one; give a prefix, "
                           "such as DIR/model-1000");
  }
  // The list may have been written before the directory was moved.
  const std::string beside = absl::StrCat(directory, "/", prefix.substr(prefix.rfind('/') + 1));
  if (IsFile(beside + ".index")) return beside;
  return prefix.starts_with('/') ? prefix : absl::StrCat(directory, "/", prefix);
}

}  // namespace

absl::StatusOr<std::string> CheckpointPrefix(const std::string& path) {
  std::string prefix = AbsolutePath(path);
  if (IsFile(prefix + ".index")) return prefix;
  if (IsDirectory(prefix)) return LatestIn(prefix);
  RE2::Replace(&prefix, R"(\.(index|meta|data-\d+-of-\d+)$)", "");
  return prefix;
}

}  // namespace berth

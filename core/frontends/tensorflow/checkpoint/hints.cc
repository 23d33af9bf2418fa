#include "core/frontends/tensorflow/checkpoint/hints.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/tensor/tensor_proto.h"

namespace berth {
namespace {

constexpr size_t kMostHinted = 12;

// How much of their starts and ends two names have in common.
int64_t Likeness(std::string_view a, std::string_view b) {
  return (std::ranges::mismatch(a, b).in1 - a.begin()) +
         (std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin());
}

std::string Listed(std::vector<std::string> items) {
  const size_t others = items.size() - std::min(items.size(), kMostHinted);
  items.resize(items.size() - others);
  return absl::StrCat(absl::StrJoin(items, ", "),
                      others == 0 ? "" : absl::StrCat(" and ", others, " more"));
}

}  // namespace

std::string SuggestCheckpoints(const FileSystem& storage, std::string_view prefix) {
  const auto beside = [&](std::string_view directory) {
    const std::string literal =
        absl::StrReplaceAll(directory, {{"[", "[[]"}, {"*", "[*]"}, {"?", "[?]"}});
    return storage.Match(literal + "*.index").value_or(std::vector<std::string>());
  };
  std::vector<std::string> found = beside(absl::StrCat(prefix, "/"));
  if (found.empty()) found = beside(prefix.substr(0, prefix.rfind('/') + 1));
  for (std::string& path : found) path.resize(path.size() - std::string_view(".index").size());
  std::ranges::stable_sort(found, std::greater(),
                           [&](const std::string& path) { return Likeness(path, prefix); });
  std::string hint =
      found.empty() ? "" : absl::StrCat("These checkpoints are there: ", Listed(found), ". ");
  if (prefix.ends_with(".index") || prefix.ends_with(".meta") ||
      prefix.find(".data-0") != std::string_view::npos) {
    return hint + "Give the checkpoint's prefix, without .index, .meta or .data-*.";
  }
  return hint +
         (found.empty()
              ? "The server reaches a client's files only through `berth connect` or berth.exec."
              : "tf.train.latest_checkpoint(directory) gives the last that was saved.");
}

std::string ListUnclaimed(const CheckpointIndex& index, std::span<const WantedTensor> wanted,
                          std::string_view missing) {
  std::set<std::string_view> claimed;
  for (const WantedTensor& one : wanted) claimed.insert(one.name);
  std::vector<std::pair<int64_t, std::string>> ranked;
  for (const auto& [name, entry] : index.entries) {
    if (name.starts_with('\0') || claimed.contains(name))
      continue;  // The key of a slice starts so.
    const Shape shape = ShapeFromProto(entry.shape()).value_or(Shape());
    ranked.emplace_back(-Likeness(name, missing), absl::StrCat(name, " ", ShapeString(shape)));
  }
  std::ranges::sort(ranked);
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (auto& [rank, name] : ranked) names.push_back(std::move(name));
  return names.empty()
             ? ""
             : absl::StrCat("The checkpoint has these, which the graph does not ask for: ",
                            Listed(std::move(names)), "\n");
}

}  // namespace berth

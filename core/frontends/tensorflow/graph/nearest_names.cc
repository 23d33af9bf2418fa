#include "core/frontends/tensorflow/graph/nearest_names.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace berth {
namespace {

constexpr size_t kMostNames = 3;
constexpr size_t kLongestCompared = 200;

// Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t change = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1;
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + change}));
    }
  }
  return row.back();
}

}  // namespace

std::string SuggestNames(const Graph& graph, std::string_view name) {
  if (name.size() > kLongestCompared) return "";
  const size_t tolerance = std::clamp<size_t>(name.size() / 3, 1, 4);
  const std::string scoped = absl::StrCat("/", name);
  std::vector<std::pair<size_t, std::string_view>> near;
  for (const Node& node : graph.nodes()) {
    if (node.name.ends_with(scoped)) {  // The user left out a scope.
      near.emplace_back(1, node.name);
    } else if (node.name.size() + tolerance >= name.size() &&
               node.name.size() <= name.size() + tolerance) {
      const size_t distance = EditDistance(name, node.name);
      if (distance <= tolerance) near.emplace_back(distance, node.name);
    }
  }
  std::ranges::sort(near);
  std::string text;
  for (size_t i = 0; i < std::min(near.size(), kMostNames); ++i) {
    absl::StrAppend(&text, i == 0 ? "Did you mean \"" : " or \"", near[i].second, "\"");
  }
  return text.empty() ? text : text + "?";
}

}  // namespace berth

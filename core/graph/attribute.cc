#include "core/graph/attribute.h"

#include "absl/strings/str_cat.h"

namespace berth {
namespace {

// TensorFlow 2 gives this shared name to resources that are not to be shared.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

}  // namespace

std::string SharedName(std::string_view node, const Attributes& attributes) {
  const auto* shared = attributes.Get<std::string>("shared_name");
  const bool is_shared = shared != nullptr && !shared->empty() && *shared != kAnonymousName;
  return is_shared ? *shared : std::string(node);
}

std::string ResourceKey(std::string_view node, const Attributes& attributes) {
  const auto* found = attributes.Get<std::string>("container");
  const std::string_view container = found == nullptr ? std::string_view() : *found;
  return absl::StrCat(container.size(), ":", container, SharedName(node, attributes));
}

}  // namespace berth

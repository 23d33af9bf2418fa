#include "core/frontends/tensorflow/graph/attribute.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// TensorFlow 2 gives this shared name to resources that are not to be shared.
constexpr std::string_view kAnonymousName = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

}  // namespace

bool FunctionRef::operator==(const FunctionRef& other) const {
  const Attributes none;
  return name == other.name && (attributes == nullptr ? none : *attributes) ==
                                   (other.attributes == nullptr ? none : *other.attributes);
}

bool Attribute::operator==(const Attribute& other) const {
  const auto* real = std::get_if<float>(&value);
  const auto* other_real = std::get_if<float>(&other.value);
  if (real == nullptr || other_real == nullptr) return value == other.value;
  return std::bit_cast<uint32_t>(*real) == std::bit_cast<uint32_t>(*other_real);
}

bool Attributes::operator==(const Attributes& other) const {
  return entries_.size() == other.entries_.size() &&
         std::ranges::all_of(entries_, [&](const Entry& entry) {
           const Attribute* twin = other.Find(entry.first);
           return twin != nullptr && *twin == entry.second;
         });
}

void FunctionRef::Keep(Archive& archive) {
  archive(name);
  KeepAttributes(archive, attributes);
}

void TensorLiteral::Keep(Archive& archive) {
  archive(shape, values);
  archive.Require(ValidateShape(shape).ok() && (values.shape() == shape || values.elements() == 1));
}

void AttributePlaceholder::Keep(Archive& archive) { archive(name); }

void Attribute::Keep(Archive& archive) {
  archive(value);
  const auto* error = std::get_if<absl::Status>(&value);
  archive.Require(error == nullptr || !error->ok());
}

void KeepAttributes(Archive& archive, std::shared_ptr<const Attributes>& attributes) {
  std::vector<Attributes::Entry> entries;
  if (attributes != nullptr) entries = attributes->entries();
  archive(entries);
  if (archive.is_reading()) attributes = std::make_shared<Attributes>(std::move(entries));
}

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

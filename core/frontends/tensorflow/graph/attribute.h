#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "core/tensor/host_tensor.h"

namespace berth {

class Archive;
class Attributes;
class FunctionLibrary;

// A function of the graph's library, with the attributes of one call.
struct FunctionRef {
  std::string name;
  std::shared_ptr<const Attributes> attributes;  // May be null.

  // Where the name is looked up, once an op has taken it from its node. See OpContext::Function.
  std::shared_ptr<const FunctionLibrary> library = nullptr;

  bool operator==(const FunctionRef& other) const;
  void Keep(Archive& archive);
};

// A tensor in a graph. Fills stay small: `values` has either `shape` or one element for them all.
struct TensorLiteral {
  Shape shape;
  HostTensor values;

  bool operator==(const TensorLiteral&) const = default;
  void Keep(Archive& archive);
};

// In a function's body: the value of the call's attribute of this name.
struct AttributePlaceholder {
  std::string name;

  bool operator==(const AttributePlaceholder&) const = default;
  void Keep(Archive& archive);
};

// An attribute's value. One that Berth cannot represent or decode is the error to give on its use.
struct Attribute {
  std::variant<absl::Status, std::string, int64_t, float, bool, DType, PartialShape, TensorLiteral,
               FunctionRef, AttributePlaceholder, std::vector<Attribute>>
      value;

  bool operator==(const Attribute& other) const;
  void Keep(Archive& archive);
};

class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  explicit Attributes(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const Attribute* Find(std::string_view name) const {
    for (const auto& [key, attribute] : entries_) {
      if (key == name) return &attribute;
    }
    return nullptr;
  }

  // Null if it is absent or of another type.
  template <typename T>
  const T* Get(std::string_view name) const {
    const Attribute* attribute = Find(name);
    return attribute == nullptr ? nullptr : std::get_if<T>(&attribute->value);
  }

  const std::vector<Entry>& entries() const { return entries_; }

  // In any order.
  bool operator==(const Attributes& other) const;

 private:
  std::vector<Entry> entries_;
};

// Null is kept as none, and read back as empty.
void KeepAttributes(Archive& archive, std::shared_ptr<const Attributes>& attributes);

// Berth gives these attributes to nodes itself. The first says that an If, a Case or a While runs
// only those nodes of its functions that something needs.
inline constexpr char kPrunedAttribute[] = "_lower_using_switch_merge";
inline constexpr char kOldAdadeltaAttribute[] = "_old_adadelta";

// Nothing in the step comes after this node, so what it waits for may take until the step's end.
inline constexpr char kFinishesLastAttribute[] = "_berth_finishes_last";

// The name of the resource that a node declares: its `shared_name`, or else the node's own.
std::string SharedName(std::string_view node, const Attributes& attributes);

// What identifies that resource within a session: its container and that name.
std::string ResourceKey(std::string_view node, const Attributes& attributes);

}  // namespace berth

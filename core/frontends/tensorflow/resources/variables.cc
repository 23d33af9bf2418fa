#include "core/frontends/tensorflow/resources/variables.h"

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/frontends/tensorflow/graph/library.h"

namespace berth {
namespace {

// Whether a part of the name is one of `words`, but for case and for a number such as "_1".
bool HasPart(std::string_view name, std::initializer_list<std::string_view> words) {
  for (std::string_view part : absl::StrSplit(name, '/')) {
    part = part.substr(0, part.find_last_not_of("_0123456789") + 1);
    const auto is_part = [&](std::string_view word) { return absl::EqualsIgnoreCase(part, word); };
    if (std::ranges::any_of(words, is_part)) return true;
  }
  return false;
}

// Graphs do not state that, so it is told from the names that TensorFlow and Keras give.
bool BelongsToOptimizer(std::string_view name) {
  return HasPart(name, {"Adadelta", "Adafactor", "Adagrad", "AdagradDA", "Adam", "Adamax", "AdamW",
                        "beta1_power", "beta2_power", "Ftrl", "Lamb", "Lion", "Momentum", "Nadam",
                        "ProximalAdagrad", "RMSProp", "SGD"});
}

}  // namespace

absl::StatusOr<std::shared_ptr<Variable>> DeclareVariable(ResourceStore& resources,
                                                          std::string_view node,
                                                          const Attributes& attributes) {
  const auto* dtype = attributes.Get<DType>("dtype");
  if (const auto* error = attributes.Get<absl::Status>("dtype"); error != nullptr && !error->ok())
    return *error;
  if (dtype == nullptr) return InvalidArgument("the variable \"", node, "\" has no dtype");
  if (*dtype == DType::kVariant || *dtype == DType::kResource) {
    return Unimplemented("a variable cannot have type ", *dtype);
  }
  const auto* shape = attributes.Get<PartialShape>("shape");
  const std::string name = SharedName(node, attributes);
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Resource> resource,
                         resources.FindOrCreate(ResourceKey(node, attributes), [&] {
                           return std::make_shared<Variable>(
                               name, *dtype, shape == nullptr ? PartialShape{} : *shape,
                               BelongsToOptimizer(name));
                         }));
  std::shared_ptr<Variable> variable = std::dynamic_pointer_cast<Variable>(resource);
  if (variable == nullptr || variable->dtype() != *dtype) {
    return InvalidArgument("the shared name \"", name, "\" is taken by something other than a ",
                           *dtype, " variable");
  }
  if (variable->declaration() == nullptr) {
    variable->Declare(std::make_shared<Declaration>(node, "VarHandleOp", attributes));
  }
  return variable;
}

}  // namespace berth

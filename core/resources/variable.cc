#include "core/resources/variable.h"

namespace berth {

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
                               name, *dtype, shape == nullptr ? PartialShape{} : *shape);
                         }));
  std::shared_ptr<Variable> variable = std::dynamic_pointer_cast<Variable>(resource);
  if (variable == nullptr || variable->dtype() != *dtype) {
    return InvalidArgument("the shared name \"", name, "\" is taken by something other than a ",
                           *dtype, " variable");
  }
  return variable;
}

}  // namespace berth

#pragma once

#include <memory>
#include <string_view>

#include "core/frontends/tensorflow/graph/attribute.h"
#include "core/ir/variable.h"

namespace berth {

// The variable that a node with these attributes declares, created if it is new.
absl::StatusOr<std::shared_ptr<Variable>> DeclareVariable(ResourceStore& resources,
                                                          std::string_view node,
                                                          const Attributes& attributes);

}  // namespace berth

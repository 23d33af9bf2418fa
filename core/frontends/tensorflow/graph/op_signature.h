#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/frontends/tensorflow/graph/attribute.h"

namespace berth {

// The part that an op plays in the structure of a graph.
enum class OpRole : uint8_t {
  kCompute,  // None: it is lowered to instructions.
  kConstant,
  kPlaceholder,
  kReferenceVariable,
  kResourceVariable,

  // These only order and route values, and leave no instruction.
  kNoOp,
  kIdentity,
  kSwitch,
  kMerge,
  kEnter,
  kExit,
  kNextIteration,
  kLoopCond,
  kControlTrigger,

  // These are expanded into the ones above.
  kIdentityN,
  kCall,
  kIf,
  kCase,
  kFor,
  kWhile,

  // These belong to nodes of a step, not to ops.
  kFeed,
  kUnsupported,
};

// What graph analysis needs to know of an op.
struct OpSignature {
  static constexpr int kVariadic = -1;

  std::string name;
  int inputs = 0;  // Or kVariadic.

  // The output arguments, separated by spaces. "name*attribute" is a list whose length is that
  // attribute: an integer, or a list of types. Names matter only if there are several, because
  // function bodies refer to outputs by name.
  std::string_view outputs = "output";

  OpRole role = OpRole::kCompute;
  uint32_t updated_inputs = 0;     // Bit i: input i is a variable that the op writes.
  bool forwards_variable = false;  // Output 0 is a reference to the variable of input 0.
  bool stateful = false;           // It has effects, or its results vary from run to run.
  bool blocking = false;           // It may wait for another step.
  bool reads_dataset = false;      // So it may run functions, and those may wait.

  // How many tensors a node with these attributes gives.
  absl::StatusOr<int> CountOutputs(const Attributes& attributes) const;

  // The position among them of element `index` of output argument `argument`.
  absl::StatusOr<int> FindOutput(const Attributes& attributes, std::string_view argument,
                                 int index) const;
};

class OpCatalog {
 public:
  virtual ~OpCatalog() = default;

  // Null if there is no such op.
  virtual const OpSignature* Find(std::string_view op) const = 0;
};

}  // namespace berth

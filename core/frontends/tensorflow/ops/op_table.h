#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "core/frontends/tensorflow/graph/op_signature.h"

namespace berth {

class OpContext;

// Checks a node's inputs and attributes, emits its instructions and returns its outputs. Shapes are
// known by then, so this is the op's shape rule too.
using Lowering = std::function<absl::Status(OpContext& op)>;

inline constexpr int kVariadic = OpSignature::kVariadic;

struct OpDefinition : OpSignature {
  // Null for the ops that graph analysis resolves: control flow, calls and placeholders.
  Lowering lower;

  // Is tried first, for inputs that are padded (see Value::rows) or that CountRows has given. If it
  // gives nothing, it must have changed no state. A padded input then cuts the program, so that
  // `lower` sees exact shapes.
  std::function<std::optional<absl::Status>(OpContext& op, const Lowering& lower)> lower_padded;

  // Whether a session with mixed precision runs it in a half type.
  bool mixes_precision = false;
  OpDefinition& MixesPrecision();

  // Whether input 0 becomes its result, for all that use it afterwards.
  bool changes_input = false;

  // See OpSignature for these.
  OpDefinition& Outputs(std::string_view arguments);
  OpDefinition& NoOutputs() { return Outputs(""); }
  OpDefinition& Updates(std::initializer_list<int> variable_inputs);  // Implies Stateful.
  OpDefinition& ForwardsVariable();
  OpDefinition& Stateful();
  OpDefinition& Blocking();      // Implies Stateful.
  OpDefinition& ReadsDataset();  // Likewise.
};

class OpTable : public OpCatalog {
 public:
  // Adds an op with one output. REQUIRES: the name is new.
  OpDefinition& Add(std::string name, int inputs, Lowering lower);

  // REQUIRES: it has been added.
  OpDefinition& Get(std::string_view op) { return ops_.find(op)->second; }

  const OpDefinition* Find(std::string_view op) const override;

  // In alphabetical order.
  std::vector<std::string> Names() const;

 private:
  std::map<std::string, OpDefinition, std::less<>> ops_;
};

}  // namespace berth

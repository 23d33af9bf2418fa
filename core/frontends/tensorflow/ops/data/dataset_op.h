#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/resources/datasets/dataset.h"

// What the ops on datasets have in common.

namespace berth {

// A function that a node names, and the range of its inputs that the function has captured.
struct ClosureInputs {
  FunctionRef function;
  size_t first = 0;
  size_t end = 0;
};

// `function` and `types` are attributes. The captured inputs start at `first`.
ClosureInputs ClosureAt(OpContext& op, size_t first, std::string_view function = "f",
                        std::string_view types = "Targuments");

// The inputs of a node while it runs. Like OpContext, an accessor that finds something else gives a
// harmless value and records the error.
class DatasetInputs {
 public:
  explicit DatasetInputs(absl::Span<const Datum> values, DatasetRewrite rewrite = nullptr)
      : values_(values), rewrite_(std::move(rewrite)) {}

  const absl::Status& status() const { return status_; }
  size_t size() const { return values_.size(); }

  DatasetPtr dataset(size_t i);
  std::vector<DatasetPtr> datasets(size_t first);  // To the last input.
  HostTensor tensor(size_t i);
  HostTensor strings(size_t i);
  std::string text(size_t i);
  Dims integers(size_t i);
  int64_t integer(size_t i);
  bool flag(size_t i) { return integer(i) != 0; }
  Element range(size_t first, size_t end);
  Closure closure(const ClosureInputs& at) {
    return {at.function, range(at.first, at.end), rewrite_};
  }

 private:
  void Expect(bool holds, size_t i, std::string_view what);

  absl::Span<const Datum> values_;
  DatasetRewrite rewrite_;
  absl::Status status_;
};

using MakeRecipe = std::function<absl::StatusOr<Recipe>(DatasetInputs& in)>;

// Tensors, resources and objects alike.
std::vector<Value> AllInputs(OpContext& op);

// Makes the node a host instruction that gives a new dataset.
absl::Status ReturnDataset(OpContext& op, MakeRecipe make);

// The lowering of such an op, if it has no attributes to read.
Lowering DatasetOp(MakeRecipe make);

// A stage that is only a part of its op's, and so stays within the limits that the op's dataset
// has.
absl::StatusOr<DatasetPtr> Inner(absl::StatusOr<Recipe> recipe);

// What a node declares of the elements that it gives.
struct ElementSpec {
  explicit ElementSpec(OpContext& op);

  std::vector<Type> ResultTypes() const;

  std::vector<DType> types;
  std::vector<PartialShape> shapes;
};

// Makes the node a host instruction on all of its inputs that gives one such element.
absl::Status ReturnElement(OpContext& op, std::function<absl::StatusOr<Element>(HostCall&)> get);

// The first argument of a call.
absl::StatusOr<DatasetPtr> DatasetIn(const HostCall& call);

// Adds the op as TensorFlow 2 names it, and as "Experimental" + name for TensorFlow 1.
void AddOnceExperimental(OpTable& ops, const std::string& name, int inputs, const Lowering& lower);

}  // namespace berth

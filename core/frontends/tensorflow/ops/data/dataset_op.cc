#include "core/frontends/tensorflow/ops/data/dataset_op.h"

#include <utility>

#include "core/frontends/tensorflow/resources/datasets/sources.h"

namespace berth {
namespace {

struct DatasetNode {
  MakeRecipe make;
  Declaration declaration;  // Without inputs.
};

absl::StatusOr<DatasetPtr> MakeDataset(const std::shared_ptr<const DatasetNode>& node,
                                       Element values, const DatasetRewrite& rewrite) {
  DatasetInputs inputs(values, rewrite);
  absl::StatusOr<Recipe> recipe = node->make(inputs);
  BERTH_RETURN_IF_ERROR(inputs.status());
  BERTH_RETURN_IF_ERROR(recipe.status());
  recipe->remake = std::bind_front(MakeDataset, node);
  if (rewrite) return Dataset::Make(*std::move(recipe), values);  // The node does not describe it.
  Declaration declaration = node->declaration;
  declaration.inputs = std::move(values);
  return Dataset::Declared(*std::move(recipe), std::move(declaration));
}

}  // namespace

ClosureInputs ClosureAt(OpContext& op, size_t first, std::string_view function,
                        std::string_view types) {
  return {op.Function(function), first, first + op.Types(types).size()};
}

void DatasetInputs::Expect(bool holds, size_t i, std::string_view what) {
  if (!holds) status_.Update(InvalidArgument("input ", i, " must be ", what));
}

DatasetPtr DatasetInputs::dataset(size_t i) {
  DatasetPtr dataset = i < size() ? ObjectIn<Dataset>(values_[i]) : nullptr;
  Expect(dataset != nullptr, i, "a dataset");
  return dataset != nullptr ? dataset : *Dataset::Make(FromElements({}));
}

std::vector<DatasetPtr> DatasetInputs::datasets(size_t first) {
  std::vector<DatasetPtr> all = {dataset(first)};
  for (size_t i = first + 1; i < size(); ++i) all.push_back(dataset(i));
  return all;
}

HostTensor DatasetInputs::tensor(size_t i) {
  const HostTensor* tensor = i < size() ? std::get_if<HostTensor>(&values_[i]) : nullptr;
  Expect(tensor != nullptr, i, "a tensor");
  return tensor != nullptr ? *tensor : Int64Vector({});
}

HostTensor DatasetInputs::strings(size_t i) {
  HostTensor value = tensor(i);
  Expect(value.dtype() == DType::kString, i, "of type string");
  return value.dtype() == DType::kString ? value : StringVector({});
}

std::string DatasetInputs::text(size_t i) {
  const HostTensor value = strings(i);
  Expect(value.rank() == 0, i, "a scalar");
  return value.rank() == 0 ? TextOf(value) : "";
}

Dims DatasetInputs::integers(size_t i) {
  const HostTensor value = tensor(i);
  const bool integral = IsInteger(value.dtype()) || value.dtype() == DType::kBool;
  Expect(integral, i, "of an integer type");
  return integral ? value.ToIntegers() : Dims{};
}

int64_t DatasetInputs::integer(size_t i) {
  const Dims values = integers(i);
  Expect(values.size() == 1, i, "a scalar");
  return values.size() == 1 ? values[0] : 1;
}

Element DatasetInputs::range(size_t first, size_t end) {
  const bool exists = first <= end && end <= size();
  Expect(exists, end - 1, "given");
  return exists ? Element(values_.begin() + first, values_.begin() + end) : Element{};
}

std::vector<Value> AllInputs(OpContext& op) {
  std::vector<Value> inputs(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) inputs[i] = op.any_input(i);
  return inputs;
}

absl::Status ReturnDataset(OpContext& op, MakeRecipe make) {
  const auto node = std::make_shared<const DatasetNode>(
      std::move(make), Declaration("", op.op(), op.attributes(), op.scope().library));
  return ReturnCalled(op, AllInputs(op), {Type::Opaque()}, [node](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(
        call.results[0],
        MakeDataset(node, {call.arguments.begin(), call.arguments.end()}, nullptr));
    return absl::OkStatus();
  });
}

Lowering DatasetOp(MakeRecipe make) {
  return [make = std::move(make)](OpContext& op) { return ReturnDataset(op, make); };
}

absl::StatusOr<DatasetPtr> Inner(absl::StatusOr<Recipe> recipe) {
  BERTH_RETURN_IF_ERROR(recipe.status());
  return Dataset::Make(*std::move(recipe));
}

ElementSpec::ElementSpec(OpContext& op)
    : types(op.Types("output_types")), shapes(op.Shapes("output_shapes")) {
  shapes.resize(types.size());
}

std::vector<Type> ElementSpec::ResultTypes() const {
  std::vector<Type> results;
  for (size_t i = 0; i < types.size(); ++i) {
    const bool is_object = types[i] == DType::kVariant || types[i] == DType::kResource;
    results.push_back(is_object ? Type::Opaque() : Type::Declared(types[i], shapes[i]));
  }
  return results;
}

absl::Status ReturnElement(OpContext& op, std::function<absl::StatusOr<Element>(HostCall&)> get) {
  const ElementSpec spec(op);
  return ReturnCalled(op, AllInputs(op), spec.ResultTypes(),
                      [spec, get = std::move(get)](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(Element element, get(call));
                        BERTH_RETURN_IF_ERROR(CheckElement(element, spec.types, spec.shapes));
                        std::ranges::move(element, call.results.begin());
                        return absl::OkStatus();
                      });
}

absl::StatusOr<DatasetPtr> DatasetIn(const HostCall& call) {
  DatasetInputs inputs(call.arguments);
  DatasetPtr dataset = inputs.dataset(0);
  BERTH_RETURN_IF_ERROR(inputs.status());
  return dataset;
}

void AddOnceExperimental(OpTable& ops, const std::string& name, int inputs, const Lowering& lower) {
  ops.Add(name, inputs, lower);
  ops.Add("Experimental" + name, inputs, lower);
}

}  // namespace berth

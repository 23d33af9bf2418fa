#include "core/frontends/tensorflow/ops/data/object_keeper.h"

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/ops/op_context.h"

namespace berth {
namespace {

// In place of the number of an object that has been seen.
constexpr int64_t kNewObject = -1;

// Archives have these numbers.
constexpr int kBundle = 0;
constexpr int kBatch = 1;
constexpr int kElements = 2;
constexpr int kDataset = 3;
constexpr int kHandle = 4;

}  // namespace

ObjectKeeper::ObjectKeeper(Archive& archive, const OpTable& ops, ResourceStore& resources,
                           StepServices& step)
    : archive_(archive), ops_(ops), resources_(resources), step_(step) {
  archive_.set_object_keeper([this](Archive&, std::shared_ptr<Object>& object) { Keep(object); });
}

void ObjectKeeper::Finish() {
  for (size_t i = 0; i < objects_.size() && archive_.ok(); ++i) {  // It may grow meanwhile.
    const DatasetPtr dataset = std::dynamic_pointer_cast<Dataset>(objects_[i]);
    if (dataset != nullptr && dataset->recipe().keep) dataset->recipe().keep(archive_);
  }
}

void ObjectKeeper::Keep(std::shared_ptr<Object>& object) {
  const auto known = places_.find(object.get());
  int64_t place = known == places_.end() ? kNewObject : known->second;
  archive_(place);
  if (!archive_.Require(place >= kNewObject && place < std::ssize(objects_))) return;
  if (place != kNewObject) {
    object = objects_[place];
    return;
  }
  if (archive_.is_reading()) {
    const absl::StatusOr<std::shared_ptr<Object>> read = Read();
    archive_.Update(read.status());
    object = read.value_or(nullptr);
  } else {
    Write(object);
    places_[object.get()] = std::ssize(objects_);
  }
  objects_.push_back(object);
}

void ObjectKeeper::Write(const std::shared_ptr<Object>& object) {
  const auto write = [this](int kind, auto&... parts) { archive_(kind, parts...); };
  if (const auto bundle = std::dynamic_pointer_cast<TensorBundle>(object)) {
    HostTensors tensors = bundle->tensors;
    return write(kBundle, tensors);
  }
  if (const auto batch = std::dynamic_pointer_cast<ObjectBatch>(object)) {
    return write(kBatch, batch->shape, batch->items);
  }
  if (const auto dataset = std::dynamic_pointer_cast<Dataset>(object)) {
    if (dataset->elements() != nullptr) return write(kElements, *dataset->elements());
    if (dataset->declaration() != nullptr) return write(kDataset, *dataset->declaration());
  }
  if (const auto resource = std::dynamic_pointer_cast<Resource>(object)) {
    const auto declaration = std::dynamic_pointer_cast<Declaration>(resource->declaration());
    if (declaration != nullptr) return write(kHandle, *declaration);
  }
  archive_.Update(Unimplemented(
      "a dataset that holds a tensor list, an optional or an anonymous iterator cannot be saved"));
}

absl::StatusOr<std::shared_ptr<Object>> ObjectKeeper::Read() {
  int kind = 0;
  archive_(kind);
  if (kind == kBundle) {
    HostTensors tensors;
    archive_(tensors);
    return std::make_shared<TensorBundle>(std::move(tensors));
  }
  if (kind == kBatch) {
    const auto batch = std::make_shared<ObjectBatch>();
    archive_(batch->shape, batch->items);
    const auto is_item = [](const Datum& item) {
      return ShapeIn(item) == nullptr && ObjectIn<ObjectBatch>(item) == nullptr;
    };
    archive_.Require(!batch->shape.empty() && ValidateShape(batch->shape).ok() &&
                     NumElements(batch->shape) == std::ssize(batch->items) &&
                     std::ranges::all_of(batch->items, is_item));
    return batch;
  }
  if (kind == kElements) {
    std::vector<Element> elements;
    archive_(elements);
    return Dataset::Of(std::move(elements));
  }
  Declaration declaration;
  archive_(declaration);
  if (!archive_.Require(kind == kDataset || kind == kHandle)) return archive_.status();
  return Remake(std::move(declaration), kind == kDataset);
}

// Lowers the node on its own. A dataset's op emits one host call, which takes all of its inputs.
absl::StatusOr<std::shared_ptr<Object>> ObjectKeeper::Remake(Declaration declaration,
                                                             bool is_dataset) {
  const absl::Status unknown = absl::DataLossError("the saved state has an unknown kind of object");
  const OpDefinition* op = ops_.Find(declaration.op);
  if (op == nullptr || op->lower == nullptr || op->stateful ||
      (op->inputs != kVariadic && op->inputs != std::ssize(declaration.inputs)) ||
      op->CountOutputs(*declaration.attributes).value_or(0) != 1) {
    return unknown;
  }
  Builder builder;
  std::vector<Value> inputs;
  for (const Datum& input : declaration.inputs) {
    const auto* tensor = std::get_if<HostTensor>(&input);
    inputs.push_back(tensor != nullptr && !is_dataset ? builder.Constant(*tensor)
                                                      : builder.Parameter(Type::Opaque(), input));
  }
  VariableTracker variables(builder, /*assume_initialized=*/false);
  SiteTypes sites;
  LoweringScope scope = {builder, variables, resources_, sites, declaration.library};
  OpContext node(scope, declaration.name, declaration.op, *declaration.attributes, inputs, 1);
  const absl::Status lowered = op->lower(node);
  BERTH_RETURN_IF_ERROR(builder.status());
  BERTH_RETURN_IF_ERROR(lowered);
  const std::vector<Value> outputs = node.TakeOutputs();
  if (!is_dataset) {
    if (outputs.size() != 1 || !outputs[0].Is(Type::Kind::kResource)) return unknown;
    return outputs[0].object_type()->resource;
  }
  const std::vector<Operation>& emitted = builder.module().operations;
  if (emitted.size() != 1 || !emitted[0].Is<HostInstruction>() ||
      emitted[0].operands.size() != inputs.size() || emitted[0].results.size() != 1) {
    return unknown;
  }
  Datum result;
  HostCall call = {absl::MakeSpan(declaration.inputs), {&result, 1}, step_};
  BERTH_RETURN_IF_ERROR(std::get<HostInstruction>(emitted[0].kind).function(call));
  if (DatasetPtr dataset = ObjectIn<Dataset>(result)) return dataset;
  return unknown;
}

}  // namespace berth

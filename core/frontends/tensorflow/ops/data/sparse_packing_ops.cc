// A sparse tensor passes through a dataset as an object or as three strings, and through a queue as
// a number that a map turns back into it.

#include <map>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/data/sparse_batches.h"
#include "core/frontends/tensorflow/ops/parsing/tensor_bytes.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// The call's sparse tensor, or with `many` each of its rows.
absl::StatusOr<std::vector<HostTensors>> PartsOf(const HostCall& call, bool many) {
  HostTensors sparse = TensorArguments(call);
  BERTH_RETURN_IF_ERROR(CheckSparse(sparse));
  if (many) return SplitSparse(sparse);
  return std::vector<HostTensors>{std::move(sparse)};
}

Datum AsObjects(const std::vector<HostTensors>& parts, bool many) {
  auto batch = std::make_shared<ObjectBatch>();
  batch->shape = {std::ssize(parts)};
  for (const HostTensors& part : parts)
    batch->items.emplace_back(std::make_shared<TensorBundle>(part));
  return many ? batch : batch->items[0];
}

absl::StatusOr<Datum> AsStrings(const std::vector<HostTensors>& parts, bool many) {
  std::vector<std::string> strings;
  for (const HostTensors& part : parts) {
    for (const HostTensor& tensor : part) {
      BERTH_ASSIGN_OR_RETURN(strings.emplace_back(), SerializeTensor(tensor));
    }
  }
  return StringVector(std::move(strings)).Reshaped(many ? Shape{std::ssize(parts), 3} : Shape{3});
}

absl::Status Serialize(OpContext& op, bool many) {
  const bool as_objects = op.TypeAttribute("out_type", DType::kString) == DType::kVariant;
  const Type strings = Type::Declared(DType::kString, {many ? Shape{-1, 3} : Shape{3}});
  return ReturnCalled(op, op.inputs(), {as_objects ? Type::Opaque() : strings},
                      [=](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const auto parts, PartsOf(call, many));
                        BERTH_ASSIGN_OR_RETURN(call.results[0], as_objects
                                                                    ? AsObjects(parts, many)
                                                                    : AsStrings(parts, many));
                        return absl::OkStatus();
                      });
}

absl::StatusOr<Bundles> ParseBundles(const HostTensor& strings) {
  BERTH_REQUIRE(
      strings.dtype() == DType::kString && strings.rank() > 0 && strings.shape().back() == 3,
      "Serialized sparse should have 3 as the last dimension, but is ", strings.Describe());
  Bundles bundles = {Shape(strings.shape().begin(), strings.shape().end() - 1)};
  bundles.items.resize(strings.elements() / 3);
  HostCharge charge("the parsed sparse tensors", "Use a smaller batch.");
  for (int64_t i = 0; i < strings.elements(); ++i) {
    absl::StatusOr<HostTensor> tensor = ParseTensor(strings.values<std::string>()[i]);
    if (!tensor.ok()) {
      return MakeError(tensor.status().code(), "Could not parse serialized proto ", i % 3,
                       " of SparseTensor[", i / 3, "]: ", tensor.status().message());
    }
    BERTH_RETURN_IF_ERROR(charge.Add(KeptBytes(*tensor)));
    bundles.items[i / 3].push_back(*std::move(tensor));
  }
  return bundles;
}

absl::Status ReturnStacked(OpContext& op,
                           std::function<absl::StatusOr<Bundles>(const Datum&)> get) {
  const DType dtype = op.TypeAttribute("dtype");
  const Type open = Type::OpenTensor(DType::kInt64);
  return ReturnCalled(op, AllInputs(op), {open, Type::OpenTensor(dtype), open},
                      [dtype, get = std::move(get)](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const Bundles bundles, get(call.arguments[0]));
                        BERTH_ASSIGN_OR_RETURN(HostTensors sparse,
                                               StackSparse(bundles.items, bundles.shape, dtype));
                        SetResults(call, std::move(sparse));
                        return absl::OkStatus();
                      });
}

absl::Status Deserialize(OpContext& op) {
  return ReturnStacked(op, [](const Datum& packed) {
    const auto* strings = std::get_if<HostTensor>(&packed);
    return strings != nullptr ? ParseBundles(*strings) : BundlesIn(packed);
  });
}

// Sparse tensors that wait under a number until they are taken. Thread-safe.
class SparseMap : public Resource {
 public:
  using Resource::Resource;

  absl::StatusOr<HostTensor> Add(const std::vector<HostTensors>& parts) {
    const MutexLock lock(mutex_);
    int64_t bytes = 0;
    for (const HostTensors& part : parts) bytes += KeptBytes(part);
    BERTH_RETURN_IF_ERROR(charge_.Add(bytes));
    std::vector<int64_t> handles;
    for (const HostTensors& part : parts) parts_.emplace(handles.emplace_back(next_++), part);
    return Int64Vector(handles);
  }

  absl::StatusOr<Bundles> Take(const HostTensor& handles) {
    const MutexLock lock(mutex_);
    Bundles bundles = {handles.shape()};
    for (const int64_t handle : handles.values<int64_t>()) {
      auto entry = parts_.extract(handle);
      BERTH_REQUIRE(!entry.empty(), "Unable to find SparseTensor: ", handle, " in map: ", name());
      charge_.Remove(KeptBytes(entry.mapped()));
      bundles.items.push_back(std::move(entry.mapped()));
    }
    return bundles;
  }

  void Keep(Archive& archive) override {
    const MutexLock lock(mutex_);
    archive(parts_, next_);
    if (!archive.is_reading()) return;
    for (const auto& [handle, part] : parts_) archive.Update(charge_.Add(KeptBytes(part)));
  }

 private:
  Mutex mutex_;
  std::map<int64_t, HostTensors> parts_ ABSL_GUARDED_BY(mutex_);
  int64_t next_ ABSL_GUARDED_BY(mutex_) = 0;
  HostCharge charge_ ABSL_GUARDED_BY(mutex_){absl::StrCat("sparse tensor map '", name(), "'"),
                                             "Use a shorter queue."};
};

absl::StatusOr<std::shared_ptr<SparseMap>> SharedMap(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const auto resource, op.SharedResource([&] {
    return std::make_shared<SparseMap>(op.ResourceName());
  }));
  auto map = std::dynamic_pointer_cast<SparseMap>(resource);
  BERTH_REQUIRE(map != nullptr, "'", resource->name(), "' is not a map of sparse tensors");
  return map;
}

absl::Status AddToMap(OpContext& op, bool many) {
  BERTH_ASSIGN_OR_RETURN(const auto map, SharedMap(op));
  return ReturnCalled(op, op.inputs(),
                      {Type::Declared(DType::kInt64, {many ? Shape{-1} : Shape{}})},
                      [=](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const auto parts, PartsOf(call, many));
                        BERTH_ASSIGN_OR_RETURN(const HostTensor handles, map->Add(parts));
                        call.results[0] = many ? handles : handles.Row(0);
                        return absl::OkStatus();
                      });
}

absl::Status TakeFromMap(OpContext& op) {
  TypedInput(op, 0, DType::kInt64, 1);
  BERTH_ASSIGN_OR_RETURN(const auto map, SharedMap(op));
  return ReturnStacked(
      op, [map](const Datum& handles) { return map->Take(std::get<HostTensor>(handles)); });
}

}  // namespace

void AddSparsePackingOps(OpTable& ops) {
  constexpr std::string_view kSparse = "sparse_indices sparse_values sparse_shape";
  for (const bool many : {false, true}) {
    const std::string infix = many ? "Many" : "";
    ops.Add("Serialize" + infix + "Sparse", 3,
            [many](OpContext& op) { return Serialize(op, many); });
    ops.Add("Deserialize" + infix + "Sparse", 1, Deserialize).Outputs(kSparse);
    ops.Add("Add" + infix + "SparseToTensorsMap", 3,
            [many](OpContext& op) { return AddToMap(op, many); })
        .Stateful();
  }
  ops.Add("TakeManySparseFromTensorsMap", 1, TakeFromMap).Outputs(kSparse).Stateful();
}

}  // namespace berth

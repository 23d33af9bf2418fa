#include <map>
#include <string>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/ops/coordination/coordination_ops.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// In the host's memory. Thread-safe.
class HandledTensors : public Resource {
 public:
  HandledTensors() : Resource("the session's handles") {}

  // Clients read the node and the device from a handle.
  absl::StatusOr<std::string> Add(std::string_view node, const HostTensor& tensor) {
    const MutexLock lock(mutex_);
    BERTH_RETURN_IF_ERROR(charge_.Add(KeptBytes(tensor)));
    const std::string handle =
        absl::StrCat(node, ";", count_++, ";/job:localhost/replica:0/task:0/cpu:0");
    tensors_[handle] = tensor;
    return handle;
  }

  absl::StatusOr<HostTensor> Find(const std::string& handle, bool removes) {
    const MutexLock lock(mutex_);
    const auto found = tensors_.find(handle);
    BERTH_REQUIRE(found != tensors_.end(), "The tensor with handle ", Quoted(handle),
                  " is not in the session store.");
    HostTensor tensor = found->second;
    if (!removes) return tensor;
    charge_.Remove(KeptBytes(tensor));
    tensors_.erase(found);
    return tensor;
  }

  void Keep(Archive& archive) override {
    const MutexLock lock(mutex_);
    archive(count_, tensors_);
    if (!archive.is_reading()) return;
    for (const auto& [handle, tensor] : tensors_) archive.Update(charge_.Add(KeptBytes(tensor)));
  }

 private:
  Mutex mutex_;
  int64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::string, HostTensor> tensors_ ABSL_GUARDED_BY(mutex_);
  HostCharge charge_ ABSL_GUARDED_BY(mutex_){"the tensors behind a session's handles",
                                             "Delete some."};
};

absl::StatusOr<std::shared_ptr<HandledTensors>> HandlesOf(OpContext& op) {
  // No node's key begins with a line end.
  BERTH_ASSIGN_OR_RETURN(const std::shared_ptr<Resource> found,
                         op.scope().resources.FindOrCreate(
                             "\nhandles", [] { return std::make_shared<HandledTensors>(); }));
  auto tensors = std::dynamic_pointer_cast<HandledTensors>(found);
  BERTH_REQUIRE(tensors != nullptr, "a resource has taken the name of the session's handles");
  return tensors;
}

absl::Status KeepByHandle(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const auto tensors, HandlesOf(op));
  return ReturnCalled(op, {op.input(0)}, {Type::Tensor(DType::kString, {})},
                      [tensors, node = std::string(op.name())](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(std::string handle,
                                               tensors->Add(node, call.tensor(0)));
                        call.results[0] = StringScalar(std::move(handle));
                        return absl::OkStatus();
                      });
}

absl::Status UseHandle(bool removes, OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const auto tensors, HandlesOf(op));
  const DType dtype = removes ? DType::kInvalid : op.TypeAttribute("dtype");
  const std::vector<Type> results(removes ? 0 : 1, Type::OpenTensor(dtype));
  return ReturnCalled(op, {ScalarInput(op, 0, DType::kString)}, results,
                      [=](HostCall& call) -> absl::Status {
                        BERTH_ASSIGN_OR_RETURN(const HostTensor tensor,
                                               tensors->Find(TextOf(call.tensor(0)), removes));
                        if (removes) return absl::OkStatus();
                        BERTH_REQUIRE(tensor.dtype() == dtype, "the handle is that of ",
                                      tensor.Describe(), ", and not of ", dtype);
                        call.results[0] = tensor;
                        return absl::OkStatus();
                      });
}

absl::Status MeasureMemory(int64_t StepServices::MemoryUse::* figure, OpContext& op) {
  return ReturnCalled(op, {}, {Type::Tensor(DType::kInt64, {})}, [figure](HostCall& call) {
    call.results[0] = HostTensor::Scalar(call.step.memory_use().*figure);
    return absl::OkStatus();
  });
}

}  // namespace

void AddSessionOps(OpTable& ops) {
  ops.Add("GetSessionHandle", 1, KeepByHandle).Stateful();
  ops.Add("GetSessionTensor", 1, std::bind_front(UseHandle, false)).Stateful();
  ops.Add("DeleteSessionTensor", 1, std::bind_front(UseHandle, true)).NoOutputs().Stateful();
  using Use = StepServices::MemoryUse;
  ops.Add("BytesInUse", 0, std::bind_front(MeasureMemory, &Use::in_use)).Stateful();
  ops.Add("MaxBytesInUse", 0, std::bind_front(MeasureMemory, &Use::peak)).Stateful();
  ops.Add("BytesLimit", 0, std::bind_front(MeasureMemory, &Use::limit)).Stateful();
}

}  // namespace berth

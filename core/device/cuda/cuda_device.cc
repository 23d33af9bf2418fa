#include "core/device/cuda/cuda_device.h"

#include "core/device/cuda/driver/blas.h"
#include "core/device/cuda/driver/card_memory.h"
#include "core/device/cuda/driver/dnn.h"
#include "core/device/cuda/driver/fault_record.h"
#include "core/device/cuda/driver/launch_queue.h"
#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/primitives/prepare.h"

namespace berth::cuda {
namespace {

class CudaDevice final : public Device {
 public:
  CudaDevice(const CudaOptions& options, Card card, Stream stream, Compiler compiler,
             std::unique_ptr<Fallbacks> fallbacks)
      : allow_tf32_(options.allow_tf32),
        fallbacks_(std::move(fallbacks)),
        card_(std::move(card)),
        stream_(std::move(stream)),
        modules_(stream_, std::move(compiler)) {}

  ~CudaDevice() override { stream_.Synchronize().IgnoreError(); }

  // The libraries take memory as they start, so they do it before anyone measures what is free.
  absl::Status Start() {
    BERTH_ASSIGN_OR_RETURN(blas_, Blas::Create(stream_));
    BERTH_ASSIGN_OR_RETURN(dnn_, Dnn::Create(stream_));
    BERTH_ASSIGN_OR_RETURN(faults_, FaultRecord::Create(stream_));
    BERTH_ASSIGN_OR_RETURN(uses_, UseHistory::Create(stream_));
    BERTH_ASSIGN_OR_RETURN(queue_, LaunchQueue::Create(stream_, *faults_, *uses_, *fallbacks_));
    BERTH_ASSIGN_OR_RETURN(transfers_, Transfers::Create(stream_, *queue_, *uses_));
    BERTH_ASSIGN_OR_RETURN(memory_, CardMemory::Create(stream_, *queue_, *transfers_, *fallbacks_));
    return absl::OkStatus();
  }

  DeviceDescription description() const override {
    return {"GPU", absl::StrCat(card_.name, ", compute capability ",
                                CapabilityString(card_.architecture))};
  }

  std::vector<Fallback> fallbacks() const override { return fallbacks_->List(); }

  DeviceMemory& memory() override { return *memory_; }

  Prepared Prepare(const KernelSpec& spec) override {
    const Context context = {card_, stream_, modules_, *faults_, *blas_, *dnn_, *fallbacks_};
    KernelSpec allowed = spec;
    allowed.allow_tf32 |= allow_tf32_;
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> kernel, cuda::Prepare(context, allowed));
    return queue_->Adopt(std::move(kernel), spec);
  }

  absl::StatusOr<std::optional<Fault>> Synchronize() override {
    BERTH_RETURN_IF_ERROR(transfers_->Finish());
    return faults_->Take();
  }

 private:
  const bool allow_tf32_;
  const std::unique_ptr<Fallbacks> fallbacks_;
  const Card card_;
  const Stream stream_;
  ModuleCache modules_;
  std::optional<Blas> blas_;
  std::unique_ptr<Dnn> dnn_;
  std::optional<FaultRecord> faults_;
  std::optional<UseHistory> uses_;
  std::unique_ptr<LaunchQueue> queue_;
  std::unique_ptr<Transfers> transfers_;
  std::unique_ptr<DeviceMemory> memory_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> OpenDevice(const CudaOptions& options) {
  BERTH_ASSIGN_OR_RETURN(auto fallbacks, Fallbacks::FromEnvironment(options.log));
  BERTH_ASSIGN_OR_RETURN(Card card, FindCard(options.ordinal));
  BERTH_ASSIGN_OR_RETURN(Compiler compiler, Compiler::For(card.architecture));
  BERTH_ASSIGN_OR_RETURN(Stream stream, Stream::Create(options.ordinal));
  auto device = std::make_unique<CudaDevice>(options, std::move(card), std::move(stream),
                                             std::move(compiler), std::move(fallbacks));
  BERTH_RETURN_IF_ERROR(device->Start());
  return device;
}

}  // namespace berth::cuda

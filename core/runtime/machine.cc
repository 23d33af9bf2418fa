#include "core/runtime/machine.h"

#include <malloc.h>

#include <utility>
#include <vector>

#include "core/base/host_blocks.h"
#include "core/base/host_limits.h"
#include "core/base/status.h"
#include "core/base/units.h"

namespace berth {
namespace {

constexpr int64_t kCachedKernels = 4096;
constexpr std::chrono::seconds kIdleBeforeTrim(10);
constexpr int64_t kIdleBytesEvictedInOneTurn = 64 * kMiB;

}  // namespace

Machine::Machine(std::unique_ptr<Device> device, EngineOptions options)
    : device_(std::move(device)),
      is_cpu_(device_->description().type == "CPU"),
      options_(std::move(options)),
      kernels_(kCachedKernels) {}

absl::StatusOr<std::unique_ptr<Machine>> Machine::Create(std::unique_ptr<Device> device,
                                                         EngineOptions options) {
  BERTH_ASSIGN_OR_RETURN(const DeviceMemory::Sizes sizes, device->memory().Capacity());
  // Evicting from the host's memory to the host's memory gains nothing, unless a limit is set.
  const bool is_host = device->description().type == "CPU";
  const int64_t free_bytes = is_host ? sizes.free_bytes / 8 * 7 : sizes.free_bytes;
  const int64_t host_bytes = HostMemoryBytes();
  HeapOptions heap{.limit_bytes = options.memory_limit_bytes.value_or(free_bytes),
                   .host_limit_bytes = options.host_memory_limit_bytes.value_or(
                       is_host && !options.memory_limit_bytes ? 0 : host_bytes / 4)};

  std::unique_ptr<Machine> machine(new Machine(std::move(device), std::move(options)));
  heap.drop_caches = [self = machine.get()] { self->DropConstants(); };
  BERTH_ASSIGN_OR_RETURN(machine->heap_, Heap::Create(machine->device_->memory(), std::move(heap)));
  return machine;
}

absl::StatusOr<std::shared_ptr<Kernel>> Machine::KernelFor(const KernelSpec& spec) {
  std::string key = Fingerprint(spec);
  {
    const MutexLock lock(mutex_);
    if (const std::shared_ptr<Kernel>* kernel = kernels_.Find(key)) return *kernel;
  }
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<Kernel> kernel, device_->Prepare(spec));
  const MutexLock lock(mutex_);
  kernels_.Put(key, kernel, 1);
  return kernel;
}

std::shared_ptr<DeviceConstant> Machine::ConstantFor(const HostTensor& contents) {
  const MutexLock lock(mutex_);
  if (constants_.size() >= sweep_constants_at_) {
    absl::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    sweep_constants_at_ = 2 * constants_.size() + 64;
  }
  std::weak_ptr<DeviceConstant>& known = constants_[contents.data()];
  std::shared_ptr<DeviceConstant> constant = known.lock();
  if (constant == nullptr || constant->contents.bytes() != contents.bytes()) {
    known = constant = std::make_shared<DeviceConstant>(DeviceConstant{contents, nullptr});
  }
  return constant;
}

void Machine::DropConstants() {
  const MutexLock lock(mutex_);
  for (const auto& [data, known] : constants_) {
    const std::shared_ptr<DeviceConstant> constant = known.lock();
    if (constant != nullptr && constant->buffer.use_count() == 1) constant->buffer = nullptr;
  }
}

void Machine::Log(std::string_view line) const {
  if (options_.log) options_.log(line);
}

absl::Status Machine::health() const {
  const MutexLock lock(mutex_);
  return health_;
}

void Machine::MarkLost(absl::Status cause) {
  const MutexLock lock(mutex_);
  health_.Update(std::move(cause));
}

void Machine::WithTurn(absl::FunctionRef<absl::Status()> work) {
  turn_.Acquire(housekeeping_).IgnoreError();  // Nothing cancels it.
  const absl::Status status = work();
  turn_.Release();
  if (absl::IsUnavailable(status)) MarkLost(status);
}

void Machine::EvictSome(const std::vector<std::shared_ptr<MemoryOwner>>& owners) {
  if (!heap_->CouldEvictFrom(owners)) return;
  WithTurn([&] { return heap_->EvictFrom(owners, kIdleBytesEvictedInOneTurn); });
  RequestTrim();
}

void Machine::TrimIfDue() {
  const int64_t allocations = heap_->stats().allocation_count;
  const bool has_idled = allocations != allocations_at_trim_ && turn_.IdleTime() > kIdleBeforeTrim;
  if (!trim_requested_.exchange(false) && !has_idled) return;
  allocations_at_trim_ = allocations;
  WithTurn([this] { return heap_->Trim(); });
  FreeSpareHostBlocks();
  malloc_trim(0);
}

}  // namespace berth

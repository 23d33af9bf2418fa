#include "core/device/cuda/jit/module_cache.h"

#include <algorithm>
#include <limits>

#include "core/base/host_limits.h"
#include "core/base/mutex.h"
#include "core/device/cuda/driver/device_code.h"
#include "core/device/cuda/jit/source.h"
#include "core/device/cuda/kernels/parameters.h"

namespace berth::cuda {
namespace {

size_t MaxWorkers() { return std::min(AvailableCores(), 16); }

}  // namespace

// One source, loaded by whichever thread asks first.
class Module {
 public:
  Module(const ModuleCache& cache, std::string source)
      : cache_(cache), source_(std::move(source)) {}

  ~Module() {
    if (library_ != nullptr) stream().Synchronize().IgnoreError();  // Its kernels may be queued.
  }

  const Stream& stream() const { return cache_.stream_; }

  // A failure is not remembered: memory may be free again next time.
  absl::StatusOr<cudaLibrary_t> Load() {
    const MutexLock lock(mutex_);
    if (library_ != nullptr) return library_.get();
    const std::string text = ExpandIncludes(source_);
    BERTH_ASSIGN_OR_RETURN(image_, Image(text));
    BERTH_RETURN_IF_ERROR(stream().MakeCurrent());
    cudaLibrary_t library = nullptr;
    BERTH_RETURN_IF_ERROR(Check(LoadImage(image_, text, &library), "load a kernel"));
    library_.reset(library);
    return library;
  }

 private:
  absl::StatusOr<std::string> Image(const std::string& text) const {
    const std::string key = absl::StrCat(cache_.compiler_.identity(), "\n", text);
    if (std::optional<std::string> image = cache_.disk_.Get(key)) return *std::move(image);
    BERTH_ASSIGN_OR_RETURN(Compiler::Output output, cache_.compiler_.Compile(text));
    cache_.disk_.Put(key, output.image);
    return std::move(output.image);
  }

  const ModuleCache& cache_;
  const std::string source_;
  Mutex mutex_;
  std::string image_ ABSL_GUARDED_BY(mutex_);  // Kept, since the driver loads lazily.
  Owned<cudaLibrary_t, cudaLibraryUnload> library_ ABSL_GUARDED_BY(mutex_);
};

Grid Grid::Of(int64_t threads) {
  const int block_threads = threads < 32768 ? 2 * kWarpThreads : kMaxBlockThreads;
  return {(threads + block_threads - 1) / block_threads, block_threads};
}

absl::Status Function::LaunchWith(const Grid& grid, void** arguments) {
  if (grid.blocks > std::numeric_limits<int32_t>::max()) {
    return ResourceExhausted("an operation is too large for the GPU: it needs ", grid.blocks,
                             " blocks of threads, and a launch takes fewer than 2^31");
  }
  const Stream& stream = module_->stream();
  BERTH_RETURN_IF_ERROR(stream.MakeCurrent());
  if (kernel_ == nullptr) {
    BERTH_ASSIGN_OR_RETURN(cudaLibrary_t library, module_->Load());
    cudaKernel_t kernel = nullptr;
    BERTH_RETURN_IF_ERROR(Check(cudaLibraryGetKernel(&kernel, library, name_), "load a kernel"));
    kernel_ = kernel;
  }
  return Check(cudaLaunchKernel(kernel_, dim3(grid.blocks), dim3(grid.block_threads), arguments, 0,
                                stream.handle()),
               "launch a kernel");
}

ModuleCache::ModuleCache(const Stream& stream, Compiler compiler)
    : stream_(stream),
      compiler_(std::move(compiler)),
      disk_(DiskCache::DefaultDirectory("kernels")) {}

ModuleCache::~ModuleCache() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

std::shared_ptr<Module> ModuleCache::Get(const std::string& source) {
  const MutexLock lock(mutex_);
  if (const auto found = modules_.find(source); found != modules_.end()) return found->second;
  if (modules_.size() >= kKeptModules) {
    std::erase_if(modules_, [](const auto& entry) { return entry.second.use_count() == 1; });
  }
  auto module = std::make_shared<Module>(*this, source);
  modules_.emplace(source, module);
  queue_.push_back(module);
  if (workers_.size() < MaxWorkers()) workers_.emplace_back([this] { LoadInBackground(); });
  changed_.notify_one();
  return module;
}

void ModuleCache::LoadInBackground() {
  while (true) {
    MutexLock lock(mutex_);
    changed_.wait(
        lock, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return closing_ || !queue_.empty(); });
    if (closing_) return;
    const std::shared_ptr<Module> module = queue_.front().lock();
    queue_.pop_front();
    lock.Unlock();
    if (module != nullptr) module->Load().IgnoreError();  // The first launch tries again.
  }
}

}  // namespace berth::cuda

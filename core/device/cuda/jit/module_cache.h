#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "core/base/mutex.h"
#include "core/device/cuda/driver/stream.h"
#include "core/device/cuda/jit/compiler.h"
#include "core/device/cuda/jit/disk_cache.h"

namespace berth::cuda {

class Module;

struct Grid {
  int64_t blocks = 0;
  int block_threads = 0;

  // At least `threads` threads. Few come in small blocks, which spread over more of the card.
  static Grid Of(int64_t threads);
};

// One kernel of a module. For one thread at a time.
class Function {
 public:
  Function(std::shared_ptr<Module> module, const char* name)
      : module_(std::move(module)), name_(name) {}

  // The arguments are pointers, and structures of kernels/parameters.h.
  template <typename... Arguments>
    requires((std::is_pointer_v<Arguments> || std::is_null_pointer_v<Arguments> ||
              std::is_class_v<Arguments>) &&
             ...)
  absl::Status Launch(const Grid& grid, Arguments... arguments) {
    void* addresses[] = {static_cast<void*>(&arguments)...};
    return LaunchWith(grid, addresses);
  }

  // Takes the address of each argument. The first launch waits for the module to be compiled.
  absl::Status LaunchWith(const Grid& grid, void** arguments);

 private:
  std::shared_ptr<Module> module_;
  const char* name_;
  cudaKernel_t kernel_ = nullptr;
};

// Compiled modules by their source, in memory and on disk. New ones are compiled in the background,
// on all cores, while the rest of their step is prepared. Thread-safe.
class ModuleCache {
 public:
  ModuleCache(const Stream& stream, Compiler compiler);
  ~ModuleCache();

  // `source` is from ModuleSource(). The module must not outlive the cache.
  std::shared_ptr<Module> Get(const std::string& source);

 private:
  friend class Module;

  // Beyond this many, modules that no kernel uses are unloaded.
  static constexpr size_t kKeptModules = 4096;

  void LoadInBackground();

  const Stream& stream_;
  const Compiler compiler_;
  const DiskCache disk_;

  Mutex mutex_;
  std::condition_variable changed_;
  std::map<std::string, std::shared_ptr<Module>> modules_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::weak_ptr<Module>> queue_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> workers_;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace berth::cuda

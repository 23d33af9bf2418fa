#include "core/base/host_blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/base/host_limits.h"
#include "core/base/mutex.h"

namespace berth {
namespace {

constexpr int64_t kHugePageBytes = int64_t{2} << 20;
constexpr int64_t kMostSpareBytes = int64_t{256} << 20;
constexpr int64_t kHostBytesPerSpareByte = 16;

class Spares {
 public:
  // Never destroyed, because a block may be freed while the program exits.
  static Spares& Get() {
    static auto* const spares = new Spares;
    return *spares;
  }

  void* Take(int64_t bytes) {
    const MutexLock lock(mutex_);
    const auto found = blocks_.find(bytes);
    if (found == blocks_.end()) return nullptr;
    bytes_ -= bytes;
    return blocks_.extract(found).mapped().release();
  }

  void Put(void* data, int64_t bytes) {
    Block block(data);
    const MutexLock lock(mutex_);
    if (bytes_ + bytes > std::min(kMostSpareBytes, HostMemoryBytes() / kHostBytesPerSpareByte))
      return;
    madvise(data, bytes, MADV_FREE);
    bytes_ += bytes;
    blocks_.emplace(bytes, std::move(block));
  }

  void Clear() {
    const MutexLock lock(mutex_);
    blocks_.clear();
    bytes_ = 0;
  }

 private:
  struct Free {
    void operator()(void* data) const { std::free(data); }
  };
  using Block = std::unique_ptr<void, Free>;

  Mutex mutex_;
  std::multimap<int64_t, Block> blocks_ ABSL_GUARDED_BY(mutex_);  // By size.
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Large tensors pass through gRPC's small buffers, whose pages glibc returns and faults in again
// all the time. It keeps twice the size of the largest mapping that was freed: see mallopt(3).
void RaiseTrimThreshold() {
  void* volatile const mapping = std::malloc(size_t{16} << 20);
  std::free(mapping);
}

}  // namespace

std::shared_ptr<void> AllocateHostBlock(int64_t bytes) {
  if (bytes < 2 * kHugePageBytes) return {std::malloc(std::max<int64_t>(bytes, 1)), std::free};
  bytes = (bytes + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  void* data = Spares::Get().Take(bytes);
  if (data == nullptr) {
    static std::once_flag once;
    std::call_once(once, RaiseTrimThreshold);
    FreeSpareHostBlocks();
    if (posix_memalign(&data, kHugePageBytes, bytes) != 0) return nullptr;
    madvise(data, bytes, MADV_HUGEPAGE);
  }
  return {data, [bytes](void* block) { Spares::Get().Put(block, bytes); }};
}

void FreeSpareHostBlocks() { Spares::Get().Clear(); }

}  // namespace berth

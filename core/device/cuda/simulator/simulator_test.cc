// Code that would go wrong on a GPU must go wrong here.

#include "core/device/cuda/simulator/simulator.h"

#include <gtest/gtest.h>

#include "core/device/cuda/driver/card_memory.h"
#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/jit/source.h"

namespace berth::cuda::simulator {
namespace {

constexpr std::string_view kKernels = R"(
BERTH_KERNEL Reverse(int* out) { out[threadIdx.x] = FromPartner(int(threadIdx.x), 63); }
BERTH_KERNEL Racy(int* out) {
  __shared__ int exchange[64];
  exchange[threadIdx.x] = threadIdx.x;
  out[threadIdx.x] = exchange[threadIdx.x ^ 63];
}
BERTH_KERNEL HalfBarrier(int* out) { if (threadIdx.x < 32) __syncthreads(); }
BERTH_KERNEL HalfShuffle(int* out) { if (threadIdx.x % 2 == 0) *out = FromLane(1, 0); }
BERTH_KERNEL Misaligned(int* out) { *static_cast<int*>(__builtin_assume_aligned(out + 1, 16)) = 1; }
)";

class Simulator : public testing::Test {
 protected:
  static Stream Start() {
    Reset();
    return Stream::Create(0).value();
  }

  Simulator() { EXPECT_EQ(memory_->Map(page_, memory_->page_bytes()), absl::OkStatus()); }

  absl::Status Launch(const char* name, Grid grid = {1, 64}) {
    return Function(modules_.Get(ModuleSource("team.cuh", "", kKernels)), name).Launch(grid, page_);
  }

  int FirstWord() {
    int word = 0;
    EXPECT_EQ(memory_->CopyToHost(&word, page_, sizeof(word)), absl::OkStatus());
    return word;
  }

  void ExpectLost(const char* kernel) {
    ASSERT_EQ(Launch(kernel), absl::OkStatus());
    EXPECT_EQ(stream_.Synchronize().code(), absl::StatusCode::kUnavailable);
    EXPECT_EQ(stream_.Zero(page_, 1).code(), absl::StatusCode::kUnavailable);
  }

  Stream stream_ = Start();
  ModuleCache modules_{stream_, Compiler::For(90).value()};
  FaultRecord faults_ = FaultRecord::Create(stream_).value();
  UseHistory uses_ = UseHistory::Create(stream_).value();
  std::unique_ptr<Fallbacks> fallbacks_ = Fallbacks::FromEnvironment(nullptr).value();
  std::unique_ptr<LaunchQueue> launches_ =
      LaunchQueue::Create(stream_, faults_, uses_, *fallbacks_).value();
  std::unique_ptr<Transfers> transfers_ = Transfers::Create(stream_, *launches_, uses_).value();
  std::unique_ptr<DeviceMemory> memory_ =
      CardMemory::Create(stream_, *launches_, *transfers_, *fallbacks_).value();
  std::byte* page_ = memory_->Reserve(2 * memory_->page_bytes()).value();
};
using SimulatorDeathTest = Simulator;

TEST_F(SimulatorDeathTest, TheHostCannotReadDeviceMemory) {
  EXPECT_DEATH(std::printf("%d", *reinterpret_cast<volatile int*>(page_)), "");
}

TEST_F(Simulator, FreshMemoryIsNotZero) { EXPECT_EQ(FirstWord(), -1); }

TEST_F(Simulator, WorkWaitsForASynchronization) {
  const PinnedBytes pinned = stream_.AllocatePinned(1).value();
  *pinned = std::byte{7};
  ASSERT_EQ(stream_.Copy(pinned.get(), page_, 1, cudaMemcpyDeviceToHost), absl::OkStatus());
  EXPECT_EQ(*pinned, std::byte{7});
  ASSERT_EQ(stream_.Synchronize(), absl::OkStatus());
  EXPECT_EQ(*pinned, std::byte{0xff});
}

TEST_F(Simulator, RefusesBadCopies) {
  int pageable = 0;
  EXPECT_FALSE(stream_.Copy(page_, &pageable, 4, cudaMemcpyHostToDevice).ok());
  const auto copy = [&](std::byte* to, std::byte* from, int64_t bytes) {
    return stream_.Copy(to, from, bytes, cudaMemcpyDeviceToDevice).ok();
  };
  EXPECT_FALSE(copy(page_, page_ + 8, 9));
  EXPECT_FALSE(copy(page_ + memory_->page_bytes() - 4, page_, 8));
  EXPECT_TRUE(copy(page_, page_ + 8, 8));
}

TEST_F(Simulator, RefusesBadLaunchesAndCarriesOn) {
  EXPECT_FALSE(Launch("Reverse", {0, 64}).ok());
  EXPECT_FALSE(Launch("Reverse", {1, 512}).ok());
  EXPECT_FALSE(Launch("Reverse", {int64_t{1} << 31, 64}).ok());
  EXPECT_FALSE(Launch("Absent").ok());
  ASSERT_EQ(Launch("Reverse"), absl::OkStatus());
  EXPECT_EQ(FirstWord(), 63);
}

TEST_F(Simulator, AMissingBarrierShows) {
  ASSERT_EQ(Launch("Racy"), absl::OkStatus());
  EXPECT_NE(FirstWord(), 63);
}

TEST_F(Simulator, ADivergentBarrierIsFatal) { ExpectLost("HalfBarrier"); }
TEST_F(Simulator, ADivergentShuffleIsFatal) { ExpectLost("HalfShuffle"); }
TEST_F(Simulator, AMisalignedVectorIsFatal) { ExpectLost("Misaligned"); }

}  // namespace
}  // namespace berth::cuda::simulator

#include "core/memory/heap.h"

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

#include "core/base/status.h"
#include "core/base/units.h"
#include "core/memory/fake_memory.h"
#include "core/memory/host_memory.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using Buffers = std::vector<std::shared_ptr<Buffer>>;

SharedTag TagOf(std::shared_ptr<MemoryOwner> owner = nullptr,
                BufferKind kind = BufferKind::kTemporary) {
  return MakeTag(std::move(owner), kind, "x");
}

Buffers AllocateAll(Heap& heap, const std::vector<int64_t>& sizes, const SharedTag& tag = TagOf()) {
  Buffers buffers;
  for (const int64_t bytes : sizes) buffers.push_back(heap.Allocate(bytes, tag).value());
  return buffers;
}

std::span<int32_t> Words(const Buffer& buffer) {
  return {reinterpret_cast<int32_t*>(buffer.address()), buffer.bytes() / sizeof(int32_t)};
}

void Fill(const Buffer& buffer, int32_t first) {
  std::iota(Words(buffer).begin(), Words(buffer).end(), first);
}

bool Holds(const Buffer& buffer, int32_t first) {
  return std::ranges::all_of(Words(buffer), [&](int32_t word) { return word == first++; });
}

TEST(Heap, TakesTheBestFitSplitsAndCoalesces) {
  FakeMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = 8 * kKiB}).value();
  Buffers buffers = AllocateAll(*heap, {2048, 1, 1000, 1, 0});
  EXPECT_EQ(heap->stats().in_use_bytes, 2048 + 256 + 1024 + 256);
  EXPECT_TRUE(buffers[4]->resident());
  const std::byte* small_hole = buffers[2]->address();
  buffers[0] = buffers[2] = nullptr;
  buffers = AllocateAll(*heap, {512, 512});
  EXPECT_EQ(buffers[0]->address(), small_hole);
  EXPECT_EQ(buffers[1]->address(), small_hole + 512);
  buffers.clear();
  EXPECT_EQ(heap->Snapshot().chunks.size(), 1);
  EXPECT_EQ(heap->generation(), 0);
  EXPECT_FALSE(heap->Allocate(-1, TagOf()).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(heap->Allocate(INT64_MAX, TagOf()).status()));
}

TEST(Heap, WipesWhatPassesToAnotherUser) {
  FakeMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = 8 * kKiB}).value();
  const auto ada = std::make_shared<MemoryOwner>("ada");
  const SharedTag bobs = TagOf(std::make_shared<MemoryOwner>("bob"));
  const auto is_blank = [](const Buffer& buffer) {
    return std::ranges::count(Words(buffer), 0) == std::ssize(Words(buffer));
  };
  Fill(*heap->Allocate(8 * kKiB, TagOf(ada)).value(), 1);
  const SharedTag other_session = TagOf(std::make_shared<MemoryOwner>("session", 0, ada));
  EXPECT_TRUE(Holds(*heap->Allocate(4 * kKiB, other_session).value(), 1));

  // Ada's buffer slides down over Bob's, and leaves a copy where his next one goes.
  Buffers first = AllocateAll(*heap, {kKiB}, bobs);
  EXPECT_TRUE(is_blank(*first[0]));
  const Buffers kept = AllocateAll(*heap, {4 * kKiB}, TagOf(ada));
  Fill(*kept[0], 1);
  first.clear();
  EXPECT_TRUE(is_blank(*heap->Allocate(4 * kKiB, bobs).value()));
  EXPECT_EQ(heap->stats().compaction_count, 1);
  EXPECT_TRUE(Holds(*kept[0], 1));
}

#ifdef __SANITIZE_ADDRESS__
TEST(HeapDeathTest, AsanSeesFreeRanges) {
  HostMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = kMiB}).value();
  const Buffers buffers = AllocateAll(*heap, {kKiB});
  EXPECT_DEATH(buffers[0]->address()[kKiB] = std::byte{1}, "use-after-poison");
}
#endif

// The chunks of log/testdata/lstm-oom-tf1.log. Pages that nothing touches take no memory.
TEST(Heap, ServesTheRequestThatTensorFlowRefusedByMovingOneSmallChunk) {
  HostMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = 5484118016}).value();
  Buffers buffers = AllocateAll(
      *heap, {1280,      256,       56064, 256,   44288,     256,       256,       813400064,
              56064,     154350080, 44288, 256,   256,       154350080, 659049984, 56064,
              154350080, 44288,     256,   256,   813400064, 813400064, 56064,     56064,
              154350080, 154350080, 44288, 44288, 1612612352});
  buffers[14] = buffers[16] = nullptr;
  ASSERT_EQ(heap->stats().in_use_bytes, 4670717952);
  Fill(*buffers[15], 7);
  EXPECT_TRUE(heap->Allocate(813400000, TagOf()).ok());
  EXPECT_EQ(heap->stats().total_moved_bytes, 56064);
  EXPECT_TRUE(Holds(*buffers[15], 7));
}

TEST(Heap, EmptiesACheapWindowRatherThanSlideALargeBuffer) {
  FakeMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = 20 * kKiB}).value();
  Buffers buffers = AllocateAll(*heap, {3 * kKiB, kKiB, 15 * kKiB, kKiB});
  buffers[0] = buffers[3] = nullptr;
  EXPECT_TRUE(heap->Allocate(4 * kKiB, TagOf()).ok());
  EXPECT_EQ(heap->stats().total_moved_bytes, kKiB);
}

TEST(Heap, SlidesALargeBufferOverItself) {
  for (const int64_t gap : {int64_t{256}, 3 * kMiB / 2}) {
    FakeMemory device(64 * kKiB);
    const auto heap = Heap::Create(device, {.limit_bytes = 4 * kMiB + 2 * gap}).value();
    Buffers buffers = AllocateAll(*heap, {gap, 4 * kMiB});
    Fill(*buffers[1], 1);
    buffers[0] = nullptr;
    device.FailCall(2);
    EXPECT_TRUE(heap->Allocate(2 * gap, TagOf()).ok());
    EXPECT_TRUE(Holds(*buffers[1], 1));
  }
}

TEST(Heap, EvictsIdleOwnersFirstThenTheFurthestUse) {
  FakeMemory device;
  const auto heap =
      Heap::Create(device, {.limit_bytes = 5 * kKiB, .host_limit_bytes = 4 * kKiB}).value();
  const auto old = std::make_shared<MemoryOwner>("old");
  const auto recent = std::make_shared<MemoryOwner>("recent");
  const auto running = std::make_shared<MemoryOwner>("running");
  const Buffers own = AllocateAll(*heap, {kKiB, kKiB, kKiB}, TagOf(running));
  const Buffers order = {AllocateAll(*heap, {kKiB}, TagOf(old))[0],
                         AllocateAll(*heap, {kKiB}, TagOf(recent))[0], own[1], own[0]};
  for (const auto& owner : {old, recent, running}) heap->BeginTurn(*owner);
  for (int i = 0; i < 3; ++i) own[i]->set_next_use(i);
  const Hold hold(own[2]);
  std::vector<Hold> results;
  for (const auto& victim : order) {
    Fill(*victim, 5);
    results.emplace_back(heap->Allocate(kKiB, TagOf(running)).value());
    EXPECT_FALSE(victim->resident());
  }
  EXPECT_FALSE(heap->CouldFit(running.get(), 1, 1));
  results.clear();
  for (const auto& victim : order)
    EXPECT_TRUE(heap->MakeResident(*victim).ok() && Holds(*victim, 5));
}

TEST(Heap, CopiesABufferOutAgainOnlyIfItMayHaveChanged) {
  FakeMemory device;
  const auto heap =
      Heap::Create(device, {.limit_bytes = kKiB, .host_limit_bytes = 4 * kKiB}).value();
  const SharedTag tag = TagOf(std::make_shared<MemoryOwner>("running"));
  const std::shared_ptr<Buffer> buffer = heap->Allocate(kKiB, tag).value();
  const auto copied_to_evict = [&] {
    const int64_t before = heap->stats().total_evicted_bytes;
    EXPECT_TRUE(heap->Allocate(kKiB, tag).ok() && !buffer->resident());
    return heap->stats().total_evicted_bytes - before;
  };
  Fill(*buffer, 5);
  EXPECT_EQ(copied_to_evict(), kKiB);
  EXPECT_TRUE(heap->MakeReadable(*buffer).ok());
  EXPECT_EQ(copied_to_evict(), 0);
  EXPECT_TRUE(heap->MakeReadable(*buffer).ok() && Holds(*buffer, 5));
  heap->DropSpare(*buffer);
  Fill(*buffer, 6);
  EXPECT_EQ(copied_to_evict(), kKiB);
  EXPECT_TRUE(heap->MakeResident(*buffer).ok() && Holds(*buffer, 6));
}

TEST(Heap, ExchangesBuffersWhenDeviceAndHostAreBothFull) {
  FakeMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = kKiB, .host_limit_bytes = kKiB}).value();
  const Buffers buffers = AllocateAll(*heap, {kKiB, kKiB});
  EXPECT_FALSE(heap->Allocate(1, TagOf()).ok());
  EXPECT_TRUE(heap->MakeResident(*buffers[0]).ok());
  EXPECT_EQ(heap->stats().evicted_bytes, kKiB);
}

TEST(Heap, DropsCachesFirst) {
  FakeMemory device;
  Buffers cache;
  const auto heap = Heap::Create(device, {4 * kKiB, 0, [&] { cache.clear(); }}).value();
  cache = AllocateAll(*heap, {3 * kKiB}, TagOf(nullptr, BufferKind::kCache));
  EXPECT_TRUE(heap->CouldFit(nullptr, 4 * kKiB, 4 * kKiB));
  EXPECT_TRUE(heap->Allocate(4 * kKiB, TagOf()).ok());
  EXPECT_TRUE(cache.empty());
}

TEST(Heap, CapsSessionsAndTheirUser) {
  FakeMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = 8 * kKiB}).value();
  const auto user = std::make_shared<MemoryOwner>("user", 3 * kKiB);
  const auto capped = std::make_shared<MemoryOwner>("capped", 2 * kKiB, user);
  const auto other = std::make_shared<MemoryOwner>("other", 0, user);
  const Buffers buffers = AllocateAll(*heap, {2 * kKiB}, TagOf(capped));
  EXPECT_FALSE(heap->Allocate(1, TagOf(capped)).ok());
  EXPECT_FALSE(heap->CouldFit(other.get(), 2 * kKiB, 0));
  EXPECT_TRUE(heap->Allocate(kKiB, TagOf(other)).ok());
  heap->Retag(*buffers[0], TagOf(other));
  EXPECT_EQ(capped->live_bytes(), 0);
  EXPECT_EQ(user->live_bytes(), 2 * kKiB);
}

TEST(Heap, KeepsPagesUntilTrimmedOrUntilTheDeviceIsFull) {
  FakeMemory device(kKiB, /*capacity=*/6 * kKiB);
  const auto heap = Heap::Create(device, {.limit_bytes = 16 * kKiB}).value();
  const auto kept = AllocateAll(*heap, {4 * kKiB, 1})[1];
  EXPECT_EQ(device.mapped_bytes(), 5 * kKiB);
  EXPECT_TRUE(heap->Allocate(5 * kKiB, TagOf()).ok());
  EXPECT_TRUE(absl::IsResourceExhausted(heap->Allocate(7 * kKiB, TagOf()).status()));
  EXPECT_TRUE(heap->Trim().ok());
  EXPECT_EQ(device.mapped_bytes(), kKiB);
}

TEST(Heap, OtherThreadsFreeAndLookWhileBuffersMove) {
  HostMemory device;
  const auto heap = Heap::Create(device, {.limit_bytes = kMiB, .host_limit_bytes = kMiB}).value();
  for (int round = 0; round < 20; ++round) {
    std::jthread freer(
        [&, buffers = AllocateAll(*heap, std::vector<int64_t>(200, 4000))]() mutable {
          for (; !buffers.empty(); buffers.pop_back()) heap->Snapshot();
        });
    EXPECT_TRUE(heap->Allocate(kMiB / 2, TagOf()).ok());
  }
  EXPECT_EQ(heap->stats().in_use_bytes + heap->stats().evicted_bytes, 0);
}

// Touches each variable in turn beside a temporary, which maps, evicts, restores and compacts.
absl::Status RunStep(Heap& heap, const Buffers& variables) {
  for (const auto& variable : variables) {
    const Hold hold(variable);
    BERTH_RETURN_IF_ERROR(heap.MakeResident(*variable));
    BERTH_RETURN_IF_ERROR(heap.Allocate(variable->bytes() + kKiB, TagOf()).status());
  }
  return absl::OkStatus();
}

TEST(Heap, FailingAnyMapOrCopyLosesAndLeaksNothing) {
  for (int n = 1;; ++n) {
    FakeMemory device;
    const auto heap = Heap::Create(device, {12 * kKiB, 16 * kKiB}).value();
    Buffers variables = AllocateAll(*heap, {512, 768, 5120, 768, 3072, 1024});
    variables.erase(variables.begin() + 1);
    for (int i = 0; i < 5; ++i) Fill(*variables[i], 10000 * i);
    device.FailCall(n);
    RunStep(*heap, variables).IgnoreError();
    if (device.failure_pending()) {
      EXPECT_GT(heap->stats().total_moved_bytes, 0);
      EXPECT_GT(heap->stats().total_restored_bytes, 0);
      break;
    }
    EXPECT_EQ(heap->stats().in_use_bytes + heap->stats().evicted_bytes, 10496) << n;
    for (int i = 0; i < 5; ++i) {
      EXPECT_TRUE(heap->MakeResident(*variables[i]).ok() && Holds(*variables[i], 10000 * i)) << n;
    }
    variables.clear();
    EXPECT_TRUE(heap->Trim().ok());
    EXPECT_EQ(device.mapped_bytes() + heap->stats().evicted_bytes, 0) << n;
  }
}

}  // namespace
}  // namespace berth

#include "core/reports/report.h"

#include "core/base/units.h"
#include "core/memory/fake_memory.h"
#include "gmock/gmock.h"
#include "proto/berth/v1/memory.pb.h"

namespace berth {
namespace {

using testing::HasSubstr;

class ReportTest : public testing::Test {
 protected:
  ReportTest() {
    Add(mine_, BufferKind::kVariable, "w", 4000);
    Add(mine_, BufferKind::kOptimizerState, "w/Adam", 8 * kKiB);
    Add(theirs_, BufferKind::kVariable, "secret", 2 * kKiB);
  }

  void Add(std::shared_ptr<MemoryOwner> owner, BufferKind kind, const char* name, int64_t bytes) {
    buffers_.push_back(heap_->Allocate(bytes, MakeTag(std::move(owner), kind, name)).value());
  }

  RefusedRequest Request(int64_t bytes) const {
    return {mine_.get(), "dense/MatMul", "MatMul", "[2,3]", "float32", bytes};
  }

  FakeMemory device_;
  std::unique_ptr<Heap> heap_ = Heap::Create(device_, {.limit_bytes = 4 * kMiB}).value();
  std::shared_ptr<MemoryOwner> user_ = std::make_shared<MemoryOwner>("me");
  std::shared_ptr<MemoryOwner> mine_ = std::make_shared<MemoryOwner>("session 1", 0, user_);
  std::shared_ptr<MemoryOwner> theirs_ = std::make_shared<MemoryOwner>("session 2");
  std::vector<std::shared_ptr<Buffer>> buffers_;
};

TEST_F(ReportTest, FiguresAddUpEvenWhenChunksAreMerged) {
  for (int i = 0; i < 10000; ++i) Add(theirs_, BufferKind::kTemporary, "t", 256);
  const v1::MemoryReport report = ReportOn(*heap_);
  int64_t by_owner = 0;
  int64_t by_kind = 0;
  int64_t by_bin = 0;
  int64_t by_chunk = 0;
  for (const auto& owner : report.owners()) {
    by_owner += owner.in_use_bytes();
    for (const auto& share : owner.kinds()) by_kind += share.in_use_bytes();
  }
  for (const auto& bin : report.bins()) by_bin += bin.in_use_bytes();
  for (const auto& chunk : report.chunks()) by_chunk += chunk.in_use() ? chunk.bytes() : 0;
  EXPECT_THAT((std::vector{by_owner, by_kind, by_bin, by_chunk}),
              testing::Each(report.in_use_bytes()));
  EXPECT_LT(report.chunks_size(), 6000);
  EXPECT_EQ(report.owners(0).name(), "session 2");
  EXPECT_EQ(report.largest_hole_bytes(), report.free_bytes());
  EXPECT_EQ(report.padding_bytes(), 96);
}

TEST_F(ReportTest, ExplainsARefusedStep) {
  RefusedRequest request = Request(3 * kMiB);
  request.step_bytes = 5 * kMiB;
  request.batch_size = 64;
  request.largest_batch_size = 51;
  const std::vector<PlannedTensor> plan = {
      {"relu:0", "float32[8]", BufferKind::kSavedActivation, {2 * kMiB, 0, 2}},
      {"dense/MatMul:0", "float32[2,3]", BufferKind::kTemporary, {3 * kMiB, 1, 1}},
      {"late:0", "float32[4]", BufferKind::kTemporary, {kMiB, 2, 2}}};
  const absl::Status error = OutOfMemoryError(*heap_, request, plan);
  EXPECT_TRUE(absl::IsResourceExhausted(error));
  EXPECT_EQ(
      error.message(),
      "OOM when allocating tensor with shape[2,3] and type float32\n"
      "The step was refused before it ran. At its peak it needs 5.00 MiB (5,242,880 bytes) "
      "on top of what is in use, 3.00 MiB of it for node \"dense/MatMul\" (MatMul). Only "
      "3.99 MiB (4,179,968 bytes) of the limit of 4.00 MiB (4,194,304 bytes) is free, and "
      "eviction to the host is off.\n"
      "In use, 14.00 KiB: optimizer state 8.00 KiB, variables 4.00 KiB, other sessions "
      "2.00 KiB.\n"
      "The session's largest buffers: \"w/Adam\" 8.00 KiB, \"w\" 4.00 KiB.\n"
      "The step's peak, 5.00 MiB: temporaries 3.00 MiB, saved activations 2.00 MiB.\n"
      "The largest tensors at the peak: \"dense/MatMul:0\" float32[2,3] 3.00 MiB, "
      "\"relu:0\" float32[8] 2.00 MiB.\n"
      "A batch of 51 would fit; this one is 64.\n"
      "Raise --memory-limit by 1.01 MiB, or set --host-memory-limit to spill to host memory.");
  const v1::MemoryReport report = AttachedMemoryReport(error).value();
  EXPECT_EQ(report.verdict().shortfall_bytes(), kMiB + 14 * kKiB);
  EXPECT_THAT(report.SerializeAsString(), testing::Not(HasSubstr("secret")));
  EXPECT_FALSE(AttachedMemoryReport(absl::ResourceExhaustedError("")));
}

TEST_F(ReportTest, NamesTheOtherCauses) {
  const auto text = [&](int64_t bytes) {
    return OutOfMemoryError(*heap_, Request(bytes)).ToString();
  };
  EXPECT_THAT(text(INT64_MAX), HasSubstr("alone is larger than the limit"));
  EXPECT_THAT(text(kMiB), HasSubstr("another process"));
  user_->set_cap_bytes(kMiB);
  EXPECT_THAT(text(kMiB), HasSubstr("Your quota is 1.00 MiB"));
  mine_->set_cap_bytes(kMiB);
  EXPECT_THAT(text(kMiB), HasSubstr("per_process_gpu_memory_fraction"));
}

}  // namespace
}  // namespace berth

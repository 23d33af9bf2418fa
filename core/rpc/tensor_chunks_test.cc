#include "core/rpc/tensor_chunks.h"

#include <numeric>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

std::vector<v1::TensorChunk> ChunksOf(const HostTensor& tensor) {
  std::vector<v1::TensorChunk> chunks;
  SendInChunks("x", tensor, [&](v1::TensorChunk&& chunk) {
    chunks.push_back(chunk);
    return true;
  });
  return chunks;
}

absl::StatusOr<std::vector<NamedTensor>> Assemble(const std::vector<v1::TensorChunk>& chunks) {
  ChunkAssembler assembler;
  for (const v1::TensorChunk& chunk : chunks) {
    if (const absl::Status status = assembler.Add(chunk); !status.ok()) return status;
  }
  return assembler.Take();
}

HostTensor Counting(int64_t count) {
  const HostTensor tensor(DType::kInt32, {count});
  std::iota(tensor.values<int32_t>().begin(), tensor.values<int32_t>().end(), 0);
  return tensor;
}

TEST(TensorChunks, CarryTensorsOfEverySize) {
  const std::vector<HostTensor> tensors = {
      Counting(0), Counting(kChunkBytes / 4), Counting(kChunkBytes / 2 + 1),
      HostTensor::Of<std::string>({2}, {std::string(kChunkBytes, 'a'), "b"}), Counting(3)};
  std::vector<v1::TensorChunk> chunks;
  for (const HostTensor& tensor : tensors)
    std::ranges::copy(ChunksOf(tensor), back_inserter(chunks));
  EXPECT_EQ(chunks.size(), 1 + 1 + 3 + 2 + 1);
  const auto assembled = Assemble(chunks);
  ASSERT_TRUE(assembled.ok()) << assembled.status();
  ASSERT_EQ(assembled->size(), tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i)
    EXPECT_TRUE((*assembled)[i].tensor == tensors[i]) << i;
}

TEST(TensorChunks, MustAddUp) {
  const auto c = ChunksOf(Counting(kChunkBytes / 2 + 1));
  EXPECT_THAT(Assemble({c[0], c[1]}).status().ToString(), HasSubstr("ended within tensor \"x\""));
  EXPECT_THAT(Assemble({c[0], c[2]}).status().ToString(), HasSubstr("but 1048580 were sent"));
  EXPECT_THAT(Assemble({c[0], c[1], c[1]}).status().ToString(), HasSubstr("but 3145728 were sent"));
}

}  // namespace
}  // namespace berth

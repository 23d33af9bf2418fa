// The files in testdata come from TensorFlow, by way of make.py.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

#include "core/base/status.h"
#include "core/frontends/tensorflow/checkpoint/index.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"
#include "core/frontends/tensorflow/checkpoint/writer.h"
#include "core/io/scratch_storage.h"
#include "gmock/gmock.h"
#include "leveldb/env.h"
#include "leveldb/table_builder.h"

static int renames_until_kill = 0;

// Takes the place of the C library's. Only a rename changes what a checkpoint's names refer to.
extern "C" int renameat(int from_directory, const char* from, int to_directory, const char* to) {
  if (--renames_until_kill == 0) raise(SIGKILL);
  return renameat2(from_directory, from, to_directory, to, 0);
}
#include "core/io/failing_files.h"

namespace berth {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kIndex[] = "model.index";
constexpr char kData[] = "model.data-00000-of-00001";

struct StringFile : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice& data) override {
    contents += data.ToString();
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }

  std::string contents;
};

TEST(CheckpointIndex, ReadsSnappyBlocks) {
  StringFile file;
  leveldb::TableBuilder table({}, &file);
  tensorflow::BundleHeaderProto header;
  header.set_num_shards(1);
  table.Add("", header.SerializeAsString());
  const std::string name(3000, 'w');
  table.Add(name, "");
  ASSERT_TRUE(table.Finish().ok());
  ASSERT_LT(file.contents.size(), 1000);
  EXPECT_TRUE(CheckpointIndex::Decode(file.contents).value().entries.contains(name));
}

struct Saved {
  std::string name;
  std::string slice;
  HostTensor tensor;
};

HostTensor Table(int first_row, int rows) {
  HostTensor table(DType::kInt16, {rows, 2});
  std::iota(table.values<int16_t>().begin(), table.values<int16_t>().end(), 2 * first_row);
  return table;
}

std::vector<Saved> Model() {
  return {{"weights", "", HostTensor::Of<float>({2, 3}, {1, 2, 3, 4, 5, 6})},
          {"step", "", HostTensor::Scalar<int64_t>(7)},
          {"flags", "", HostTensor::Of<bool>({2}, {true, false})},
          {"words", "", HostTensor::Of<std::string>({3}, {"a", "", std::string(200, 'x')})},
          {"empty", "", HostTensor(DType::kFloat64, {0, 3})},
          {"table", "300 2 0,150:-", Table(0, 150)},
          {"table", "300 2 150,150:0,2", Table(150, 150)}};
}

std::string FromTensorFlow(const std::string& name) {
  return (std::stringstream()
          << std::ifstream("core/frontends/tensorflow/checkpoint/testdata/" + name).rdbuf())
      .str();
}

class CheckpointTest : public ScratchStorageTest {
 protected:
  void Put(const std::string& name, const std::string& bytes) {
    unlink((inside_ + "/" + name).c_str());  // Truncating a file instead would wait for the disk.
    std::ofstream(inside_ + "/" + name) << bytes;
  }

  void PutTensorFlowsFiles() {
    for (const char* name : {kIndex, kData}) Put(name, FromTensorFlow(name));
  }

  absl::Status Save(const std::vector<Saved>& tensors, const std::string& prefix = "model") {
    return SaveIn(*storage_, tensors, prefix);
  }

  static absl::Status SaveIn(const FileSystem& files, const std::vector<Saved>& tensors,
                             const std::string& prefix) {
    BERTH_ASSIGN_OR_RETURN(CheckpointWriter writer, CheckpointWriter::Create(files, prefix));
    for (const Saved& one : tensors)
      BERTH_RETURN_IF_ERROR(writer.Add(one.name, one.slice, one.tensor));
    return writer.Finish();
  }

  // Fails unless the checkpoint holds exactly these values.
  absl::Status Verify(const std::vector<Saved>& tensors) {
    std::vector<WantedTensor> wanted;
    wanted.reserve(tensors.size());
    for (const Saved& one : tensors) wanted.push_back({one.name, one.slice, one.tensor.dtype()});
    BERTH_ASSIGN_OR_RETURN(const auto read, ReadCheckpoint(*storage_, "model", wanted));
    for (size_t i = 0; i < read.size(); ++i) {
      if (read[i] != tensors[i].tensor) return Internal(tensors[i].name, " has other values");
    }
    return absl::OkStatus();
  }

  // Saves in a child that is killed at its nth rename. Returns whether it came to that.
  bool KillDuringSave(const std::vector<Saved>& tensors, int n) {
    const pid_t child = fork();
    if (child == 0) {
      renames_until_kill = n;
      _exit(Save(tensors).ok() ? 0 : 1);
    }
    int state = 0;
    waitpid(child, &state, 0);
    EXPECT_TRUE(WIFSIGNALED(state) || WEXITSTATUS(state) == 0);
    return WIFSIGNALED(state);
  }
};

TEST_F(CheckpointTest, WritesTheBytesThatTensorFlowWrites) {
  for (int overwrite = 0; overwrite < 2; ++overwrite) {
    ASSERT_EQ(Save(Model()), absl::OkStatus());
    ASSERT_THAT(Match("*"), ElementsAre(kData, kIndex));
    for (const char* name : {kIndex, kData}) EXPECT_EQ(Contents(name), FromTensorFlow(name));
  }
}

TEST_F(CheckpointTest, ReadsTensorFlowsFilesInAnySlices) {
  PutTensorFlowsFiles();
  EXPECT_EQ(Verify(Model()), absl::OkStatus());
  EXPECT_EQ(Verify({{"table", "", Table(0, 300)},
                    {"table", "300 2 100,120:-", Table(100, 120)},
                    {"table", "300 2 149,2:1,1", HostTensor::Of<int16_t>({2, 1}, {299, 301})},
                    {"weights", "2 3 -:1,2", HostTensor::Of<float>({2, 2}, {2, 3, 5, 6})},
                    {"words", "3 0,2", HostTensor::Of<std::string>({2}, {"a", ""})}}),
            absl::OkStatus());
}

TEST_F(CheckpointTest, MergesShardsOverAnEarlierCheckpoint) {
  const std::vector<Saved> model = Model();
  ASSERT_TRUE(Save({model[0]}).ok());
  for (int overwrite = 0; overwrite < 2; ++overwrite) {
    ASSERT_TRUE(Save({model.begin(), model.end() - 1}, "temp/a").ok());
    ASSERT_TRUE(Save({model.back()}, "temp/b").ok());
    const std::vector<std::string> parts = {"temp/a", "temp/absent", "temp/b"};
    EXPECT_TRUE(absl::IsNotFound(MergeCheckpoints(*storage_, parts, "model", {})));
    ASSERT_EQ(MergeCheckpoints(*storage_, parts, "model", {.allow_missing_parts = true}),
              absl::OkStatus());
    EXPECT_THAT(Match("*"),
                ElementsAre("model.data-00000-of-00002", "model.data-00001-of-00002", kIndex));
    EXPECT_EQ(Verify(model), absl::OkStatus());
  }
}

TEST_F(CheckpointTest, AFaultAtAnyPointOfASaveLeavesTheOldValuesOrTheNew) {
  const std::vector<Saved> old = Model();
  std::vector<Saved> fresh = Model();
  fresh[1].tensor = HostTensor::Scalar<int64_t>(8);
  for (const bool for_good : {false, true}) {
    for (int n = 0;; ++n) {
      ASSERT_EQ(Save(old), absl::OkStatus());
      const FailingFiles files(*storage_, n, for_good);
      const absl::Status saved = SaveIn(files, fresh, "model");
      EXPECT_TRUE(Verify(fresh).ok() || (!saved.ok() && Verify(old).ok())) << n << for_good;
      if (!files.has_failed()) break;
    }
  }
}

TEST_F(CheckpointTest, ListsEveryTensorAtFault) {
  PutTensorFlowsFiles();
  Put(kData, FromTensorFlow(kData).substr(0, 900));
  const std::vector<WantedTensor> wanted = {{"absent", "", DType::kFloat32},
                                            {"flags", "", DType::kBool},
                                            {"step", "", DType::kInt32},
                                            {"weights", "", DType::kFloat32, {Shape{3, 2}}},
                                            {"table", "", DType::kInt16}};
  const absl::Status error = ReadCheckpoint(*storage_, "model", wanted).status();
  EXPECT_TRUE(absl::IsNotFound(error));
  EXPECT_THAT(error.message(),
              AllOf(testing::StartsWith("Key absent not found in checkpoint"),
                    HasSubstr("\"step\": the checkpoint has int64[], but the graph expects int32"),
                    HasSubstr("has float32[2,3], but the graph expects float32[3,2]"),
                    HasSubstr("cut short at 900 bytes"), HasSubstr("4 of 5")));
  EXPECT_THAT(ReadCheckpoint(*storage_, kIndex, {}).status().message(),
              AllOf(HasSubstr("server's disk"), HasSubstr("without .index")));
}

TEST_F(CheckpointTest, NoDamagedByteGivesWrongValues) {
  PutTensorFlowsFiles();
  const std::vector<Saved> model = Model();
  for (const char* name : {kIndex, kData}) {
    const std::string good = FromTensorFlow(name);
    for (size_t at = 0; at < good.size(); ++at) {
      std::string bad = good;
      bad[at] ^= static_cast<char>(1 << at % 8);
      Put(name, bad);
      const bool in_footer = name == kIndex && at + 48 >= good.size();  // Mostly padding.
      const absl::Status status = Verify(model);
      EXPECT_TRUE(absl::IsDataLoss(status) || (in_footer && status.ok())) << at << ": " << status;
      Put(name, good.substr(0, at));
      EXPECT_TRUE(absl::IsDataLoss(Verify(model))) << at;
    }
    Put(name, good);
  }
}

// Checksums do not stop an index that was made to mislead.
TEST_F(CheckpointTest, SurvivesEntriesThatLie) {
  PutTensorFlowsFiles();
  const CheckpointIndex good = CheckpointIndex::Decode(FromTensorFlow(kIndex)).value();
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    CheckpointIndex index = good;
    auto& entry = std::next(index.entries.begin(), random() % index.entries.size())->second;
    const int64_t lie =
        std::array<int64_t, 6>{INT64_MIN, -1, 0, 149, 1LL << 40, INT64_MAX}[random() % 6];
    std::string bytes = entry.SerializeAsString();
    bytes[random() % bytes.size()] = static_cast<char>(random());
    switch (random() % 5) {
      case 0:
        entry.set_offset(lie);
        break;
      case 1:
        entry.set_size(lie);
        break;
      case 2:
        entry.mutable_shape()->add_dim()->set_size(lie);
        break;
      case 3:
        entry.add_slices()->add_extent()->set_length(lie);
        break;
      default:
        if (!entry.ParseFromString(bytes)) continue;
    }
    Put(kIndex, index.Encode());
    refused += Verify(Model()).ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 500);
}

TEST_F(CheckpointTest, RefusesWhatCannotBeSaved) {
  const HostTensor row = Table(0, 1);
  for (const char* slice :
       {"x", "2 2 0,1", "2 2 2,1:-", "2 2 0,2:-", "2 2 -1,1:-", "2 2 0,1,1:-"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Save({{"a", slice, row}}))) << slice;
  }
  EXPECT_FALSE(Save({{"", "", row}}).ok());
  EXPECT_FALSE(Save({{"a", "", row}, {"a", "", row}}).ok());
  EXPECT_FALSE(Save({{"a", "2 2 0,1:-", row}, {"a", "3 2 1,1:-", row}}).ok());
  EXPECT_THAT(Match("*"), testing::IsEmpty());
}

TEST_F(CheckpointTest, AFullDiskLeavesThePreviousCheckpoint) {
  PutTensorFlowsFiles();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int rows : {1, 100}) {  // The index does not fit, or the data.
    const rlimit tight{64, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    const absl::Status status = Save({{"table", "", Table(0, rows)}});
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(status.message(), HasSubstr("cannot write"));
    EXPECT_THAT(Match("*"), ElementsAre(kData, kIndex));
    EXPECT_EQ(Verify(Model()), absl::OkStatus());
  }
}

TEST_F(CheckpointTest, AKillAtAnyPointLeavesAWholeCheckpoint) {
  const std::vector<Saved> next = {{"table", "", Table(9, 3)}};
  int took_effect = 0;
  for (int n = 1;; ++n) {
    PutTensorFlowsFiles();
    if (!KillDuringSave(next, n)) break;
    took_effect += Verify(next).ok() ? 1 : 0;
    ASSERT_TRUE(Verify(Model()).ok() || Verify(next).ok()) << n;
    for (const std::string& path : Match("*")) ASSERT_TRUE(storage_->Remove(path).ok());
  }
  EXPECT_GT(took_effect, 0);
}

}  // namespace
}  // namespace berth

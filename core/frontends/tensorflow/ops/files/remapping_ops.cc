#include "core/frontends/tensorflow/ops/files/remapping_ops.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/checkpoint/reader.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/resources/records/record_file.h"

namespace berth {
namespace {

constexpr int64_t kNotInOld = -1;

// The first `most` lines, or all if that is negative.
absl::StatusOr<std::vector<std::string>> ReadVocabulary(StepServices& step, const std::string& path,
                                                        int64_t most, HostCharge& charge) {
  BERTH_ASSIGN_OR_RETURN(RecordFile file,
                         RecordFile::Open(step, path, {.kind = RecordFormat::Kind::kLines}));
  std::vector<std::string> words;
  while (std::ssize(words) != most) {
    BERTH_ASSIGN_OR_RETURN(std::optional<Record> line, file.Next(step));
    if (!line) break;
    BERTH_RETURN_IF_ERROR(charge.Add(std::ssize(line->value) + 64));
    words.push_back(std::move(line->value));
  }
  BERTH_REQUIRE(std::ssize(words) >= most, "the vocabulary ", path, " has ", words.size(),
                " lines, but ", most, " are needed");
  return words;
}

absl::Status RemapVocabulary(OpContext& op) {
  const int64_t first = op.Int("new_vocab_offset");
  const int64_t count = op.Int("num_new_vocab");
  const int64_t old_count = op.Int("old_vocab_size", -1);
  BERTH_RETURN_IF_ERROR(ValidateShape({first}));
  BERTH_RETURN_IF_ERROR(ValidateShape({count}));
  const auto remap = [=](HostCall& call) -> absl::Status {
    HostCharge charge("a vocabulary", "Use a smaller one.");
    BERTH_ASSIGN_OR_RETURN(
        const auto words, ReadVocabulary(call.step, TextOf(call.tensor(0)), first + count, charge));
    BERTH_ASSIGN_OR_RETURN(const auto old_words,
                           ReadVocabulary(call.step, TextOf(call.tensor(1)), old_count, charge));
    absl::flat_hash_map<std::string_view, int64_t> old_ids;
    for (const std::string& word : old_words) {
      if (old_ids.emplace(word, old_ids.size()).second) continue;
      return FailedPrecondition("the vocabulary ", TextOf(call.tensor(1)), " has ", Quoted(word),
                                " twice");
    }
    Dims ids(count, kNotInOld);
    for (int64_t i = 0; i < count; ++i) {
      if (const auto found = old_ids.find(words[first + i]); found != old_ids.end())
        ids[i] = found->second;
    }
    SetResults(call, {Int64Vector(ids), HostTensor::Scalar(static_cast<int32_t>(
                                            count - std::ranges::count(ids, kNotInOld)))});
    return absl::OkStatus();
  };
  return ReturnCalled(op, {ScalarInput(op, 0, DType::kString), ScalarInput(op, 1, DType::kString)},
                      {Type::Tensor(DType::kInt64, {count}), Type::Tensor(DType::kInt32, {})},
                      remap);
}

absl::Status CheckRemapping(const Dims& ids, int64_t old_size, std::string_view what) {
  absl::flat_hash_set<int64_t> seen;
  for (const int64_t id : ids) {
    BERTH_REQUIRE(id < old_size, "the checkpoint's matrix has no ", what, " ", id);
    if (id >= 0 && !seen.insert(id).second) {
      return Unimplemented("Old ID ", id, " is mapped to several new IDs, which is not supported.");
    }
  }
  return absl::OkStatus();
}

absl::Status LoadRemapped(const Shape& shape, HostCall& call) {
  BERTH_ASSIGN_OR_RETURN(const FileSystem* storage, call.step.storage());
  const WantedTensor wanted = {
      .name = TextOf(call.tensor(1)), .dtype = DType::kFloat32, .shape = {Shape{-1, -1}}};
  BERTH_ASSIGN_OR_RETURN(const HostTensors old,
                         ReadCheckpoint(*storage, TextOf(call.tensor(0)), {&wanted, 1}));
  const int64_t width = old[0].shape()[1];
  const Dims rows = call.tensor(2).ToIntegers();
  const Dims columns = call.tensor(3).ToIntegers();
  BERTH_REQUIRE(!columns.empty() || width == shape[1], "Tensor ", wanted.name, " has shape ",
                ShapeString(old[0].shape()),
                ", but without a remapping of its columns it must have ", shape[1], " of them");
  BERTH_RETURN_IF_ERROR(CheckRemapping(rows, old[0].shape()[0], "row"));
  BERTH_RETURN_IF_ERROR(CheckRemapping(columns, width, "column"));
  BERTH_ASSIGN_OR_RETURN(const HostTensor matrix, HostTensor::Allocate(DType::kFloat32, shape));
  const absl::Span<const float> fresh = call.tensor(4).values<float>();
  size_t used = 0;
  for (int64_t at = 0; at < matrix.elements(); ++at) {
    const int64_t row = rows[at / shape[1]];
    const int64_t column = columns.empty() ? at % shape[1] : columns[at % shape[1]];
    const bool is_old = row >= 0 && column >= 0;
    BERTH_REQUIRE(is_old || used < fresh.size(), "initializing_values has only ", fresh.size(),
                  " elements");
    matrix.values<float>()[at] =
        is_old ? old[0].values<float>()[row * width + column] : fresh[used++];
  }
  BERTH_REQUIRE(used == fresh.size(), "initializing_values has ", fresh.size(), " elements, but ",
                used, " are needed");
  call.results[0] = matrix;
  return absl::OkStatus();
}

absl::Status RemapMatrix(OpContext& op) {
  const Shape shape = {op.Int("num_rows"), op.Int("num_cols")};
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const Value rows = ExactInput(op, 2, "row_remapping", DType::kInt64, {shape[0]});
  const Value columns = TypedInput(op, 3, DType::kInt64, 1);
  BERTH_REQUIRE(columns.elements() == 0 || columns.elements() == shape[1],
                "col_remapping must have 0 or ", shape[1], " elements");
  const Value path = ElementInput(op, 0);
  const Value name = ElementInput(op, 1);
  BERTH_REQUIRE(path.dtype() == DType::kString && name.dtype() == DType::kString,
                "the path and the name must be strings");
  return ReturnCalled(op, {path, name, rows, columns, TypedInput(op, 4, DType::kFloat32)},
                      {Type::Tensor(DType::kFloat32, shape)}, std::bind_front(LoadRemapped, shape));
}

}  // namespace

void AddRemappingOps(OpTable& ops) {
  ops.Add("GenerateVocabRemapping", 2, RemapVocabulary).Outputs("remapping num_present").Stateful();
  ops.Add("LoadAndRemapMatrix", 5, RemapMatrix).Stateful();
}

}  // namespace berth

#include <algorithm>
#include <functional>

#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/long_computation.h"
#include "core/frontends/tensorflow/ops/nn/ctc.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/nn/softmax.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

constexpr int64_t kMaxBeamWidth = int64_t{1} << 14;

// Input 0, [time, batch, classes], as float64.
absl::StatusOr<Value> Logits(OpContext& op) {
  const Value logits = FloatInput(op, 0, 3);
  BERTH_REQUIRE(logits.dim(1) > 0, "batch_size must not be 0, but inputs are ", logits.Describe());
  BERTH_REQUIRE(logits.elements() > 0, "inputs must not be empty, but are ", logits.Describe());
  return Cast(logits, DType::kFloat64);
}

Value Lengths(OpContext& op, int i, const Value& logits) {
  return ExactInput(op, i, "sequence_length", DType::kInt32, {logits.dim(1)});
}

// The sequences in a float64 [time, batch, classes]. A bad length is an error with that `code`.
absl::StatusOr<std::vector<ClassScores>> Sequences(const HostTensor& batch,
                                                   const HostTensor& lengths,
                                                   absl::StatusCode code) {
  const Shape& shape = batch.shape();
  std::vector<ClassScores> sequences;
  for (int64_t i = 0; i < shape[1]; ++i) {
    const int64_t length = lengths.IntegerAt(i);
    if (length < 0 || length > shape[0]) {
      return MakeError(code, "sequence_length(", i, ") <= ", shape[0], " must hold, and it must ",
                       "not be negative, but it is ", length);
    }
    sequences.push_back(
        {batch.values<double>().data() + i * shape[2], length, shape[2], shape[1] * shape[2]});
  }
  return sequences;
}

void CollapseRepeats(Labels& labels) {
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
}

// The rows of a sparse matrix. Labels from the blank on may only end a row, and are dropped.
absl::StatusOr<std::vector<Labels>> ReadLabels(const HostTensor& indices, const HostTensor& values,
                                               int64_t batch, int64_t blank) {
  std::vector<Labels> rows(batch);
  std::vector<bool> ended(batch);
  for (int64_t i = 0; i < values.elements(); ++i) {
    const int64_t row = indices.IntegerAt(2 * i);
    const int64_t label = values.IntegerAt(i);
    BERTH_REQUIRE(row >= 0 && row < batch, "labels batch index must be between 0 and ", batch,
                  " but saw: ", row);
    BERTH_REQUIRE(label >= 0, "All labels must be nonnegative integers, but sequence ", row,
                  " has ", label);
    BERTH_REQUIRE(label >= blank || !ended[row], "Saw a non-null label (index >= num_classes - 1) ",
                  "following a null label, in sequence ", row, ". Class ", blank, " is the blank");
    ended[row] = label >= blank;
    if (label < blank) rows[row].push_back(label);
  }
  return rows;
}

struct LossOptions {
  bool collapse_repeated;
  bool merge_repeated;
  bool ignore_longer_labels;
};

// Takes the log-probabilities, the labels' indices and values, and the lengths.
absl::StatusOr<HostTensors> BatchLoss(const LossOptions& options, absl::Span<const HostTensor> in,
                                      const Stop& stop) {
  const Shape& shape = in[0].shape();
  constexpr absl::StatusCode kCode = absl::StatusCode::kInvalidArgument;
  const HostTensor losses(DType::kFloat64, {shape[1]});
  const HostTensor gradient(DType::kFloat64, shape);
  BERTH_ASSIGN_OR_RETURN(const std::vector<ClassScores> sequences, Sequences(in[0], in[3], kCode));
  BERTH_ASSIGN_OR_RETURN(const std::vector<ClassScores> gradients,
                         Sequences(gradient, in[3], kCode));
  BERTH_ASSIGN_OR_RETURN(std::vector<Labels> labels,
                         ReadLabels(in[1], in[2], shape[1], shape[2] - 1));
  for (int64_t i = 0; i < shape[1] && !stop(); ++i) {
    if (options.collapse_repeated) CollapseRepeats(labels[i]);
    const bool fits = std::ssize(labels[i]) <= sequences[i].length;
    if (fits ? sequences[i].length == 0 : options.ignore_longer_labels) continue;
    BERTH_REQUIRE(fits,
                  "Not enough time for target transition sequence (required: ", labels[i].size(),
                  ", available: ", sequences[i].length, ") in sequence ", i,
                  ". ignore_longer_outputs_than_inputs skips such sequences");
    BERTH_ASSIGN_OR_RETURN(losses.values<double>()[i],
                           CtcLoss(sequences[i], labels[i], options.merge_repeated, gradients[i]));
  }
  return HostTensors{losses, gradient};
}

// [time, batch, classes] with its first `count` classes moved to the end.
Value RotateClasses(const Value& x, int64_t count) {
  return Concat({Narrow(x, 2, count, x.dim(2) - count), Narrow(x, 2, 0, count)}, 2);
}

// The blank is the last class, or for the second version the first.
absl::Status Loss(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Value logits, Logits(op));
  Value labels = IndexInput(op, 2, 1);
  const bool blank_is_first = op.op() == "CTCLossV2";
  if (blank_is_first) {
    RequireInRange(labels, 1, logits.dim(2), [classes = logits.dim(2)](int64_t, int64_t label) {
      return InvalidArgument("label ", label, " is not in [1, ", classes,
                             "). Class 0 is the blank");
    });
    logits = RotateClasses(logits, 1);
    labels = Max(labels, 1) - 1;
  }
  const LossOptions options{op.Bool("preprocess_collapse_repeated", false),
                            op.Bool("ctc_merge_repeated", true),
                            op.Bool("ignore_longer_outputs_than_inputs", false)};
  std::vector<Value> results =
      ComputeUntilStopped(op,
                          {Softmax(logits).LogProbabilityOf(logits),
                           ExactInput(op, 1, "labels_indices", DType::kInt64, {labels.dim(0), 2}),
                           labels, Lengths(op, 3, logits)},
                          {Type::Tensor(DType::kFloat64, {logits.dim(1)}),
                           Type::Tensor(DType::kFloat64, logits.shape())},
                          std::bind_front(BatchLoss, options));
  if (blank_is_first) results[1] = RotateClasses(results[1], logits.dim(2) - 1);
  for (Value& result : results) result = Cast(result, op.input(0).dtype());
  return op.Return(std::move(results));
}

// The decoders' outputs for decodings[sequence][path]: the indices of each path's sparse matrix,
// then the values of each, the shapes of each, and all the scores.
HostTensors PackDecodings(const std::vector<std::vector<Decoding>>& decodings, int64_t paths) {
  const int64_t batch = std::ssize(decodings);
  HostTensors outputs(3 * paths);
  const HostTensor scores(DType::kFloat64, {batch, paths});
  for (int64_t path = 0; path < paths; ++path) {
    std::vector<int64_t> indices;
    Labels values;
    int64_t longest = 0;
    for (int64_t i = 0; i < batch; ++i) {
      const auto& [labels, score] = decodings[i][path];
      for (int64_t j = 0; j < std::ssize(labels); ++j) indices.insert(indices.end(), {i, j});
      values.insert(values.end(), labels.begin(), labels.end());
      longest = std::max(longest, std::ssize(labels));
      scores.SetDouble(i * paths + path, score);
    }
    outputs[path] = HostTensor::Of<int64_t>({std::ssize(values), 2}, indices);
    outputs[paths + path] = HostTensor::Of<int64_t>({std::ssize(values)}, values);
    outputs[2 * paths + path] = HostTensor::Of<int64_t>({2}, {batch, longest});
  }
  outputs.push_back(scores);
  return outputs;
}

// `decode` gives the decodings of a sequence, of which the first `paths` are the result.
absl::Status Decode(OpContext& op, const Value& frames, int64_t paths,
                    std::function<std::vector<Decoding>(const ClassScores&, const Stop&)> decode) {
  std::vector<Type> types(2 * paths, Type::OpenTensor(DType::kInt64));
  types.resize(3 * paths, Type::Tensor(DType::kInt64, {2}));
  types.push_back(Type::Tensor(DType::kFloat64, {frames.dim(1), paths}));
  const auto run = [paths, decode = std::move(decode)](
                       absl::Span<const HostTensor> in,
                       const Stop& stop) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(const std::vector<ClassScores> sequences,
                           Sequences(in[0], in[1], absl::StatusCode::kFailedPrecondition));
    std::vector<std::vector<Decoding>> decodings;
    for (const ClassScores& sequence : sequences) {
      decodings.push_back(decode(sequence, stop));
      BERTH_REQUIRE(std::ssize(decodings.back()) >= paths,
                    "Less leaves in the beam search than requested: ", decodings.back().size(),
                    " of ", paths);
      decodings.back().resize(paths);
    }
    return PackDecodings(decodings, paths);
  };
  std::vector<Value> results =
      ComputeUntilStopped(op, {frames, Lengths(op, 1, frames)}, types, run);
  results.back() = Cast(results.back(), op.input(0).dtype());
  return op.Return(std::move(results));
}

absl::Status GreedyDecoder(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value logits, Logits(op));
  const int64_t given = op.Int("blank_index", -1);
  const int64_t blank = given < 0 ? given + logits.dim(2) : given;
  BERTH_REQUIRE(blank >= 0 && blank < logits.dim(2), "blank_index expected to be between ",
                -logits.dim(2), " and ", logits.dim(2) - 1, " but was ", given);
  return Decode(
      op, logits, 1,
      [blank, merge = op.Bool("merge_repeated", false)](const ClassScores& sequence, const Stop&) {
        return std::vector{DecodeGreedily(sequence, blank, merge)};
      });
}

absl::Status BeamDecoder(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const Value logits, Logits(op));
  const int64_t width = op.Int("beam_width");
  const int64_t paths = op.Int("top_paths");
  BERTH_REQUIRE(width <= kMaxBeamWidth, "beam_width is ", width, ", and the limit is ",
                kMaxBeamWidth);
  BERTH_REQUIRE(paths >= 1 && paths <= width,
                "requested more paths than the beam width, or none: ", paths, " of ", width);
  return Decode(op, Softmax(logits).LogProbabilityOf(logits), paths,
                [width, merge = op.Bool("merge_repeated", true)](const ClassScores& sequence,
                                                                 const Stop& stop) {
                  std::vector<Decoding> decodings = DecodeWithBeam(sequence, width, stop);
                  if (merge) {
                    for (Decoding& decoding : decodings) CollapseRepeats(decoding.labels);
                  }
                  return decodings;
                });
}

}  // namespace

void AddCtcOps(OpTable& ops) {
  for (const char* name : {"CTCLoss", "CTCLossV2"}) ops.Add(name, 4, Loss).Outputs("loss gradient");
  ops.Add("CTCGreedyDecoder", 2, GreedyDecoder)
      .Outputs("decoded_indices decoded_values decoded_shape log_probability");
  ops.Add("CTCBeamSearchDecoder", 2, BeamDecoder)
      .Outputs(
          "decoded_indices*top_paths decoded_values*top_paths decoded_shape*top_paths "
          "log_probability");
}

}  // namespace berth

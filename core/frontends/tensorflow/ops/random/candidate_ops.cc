// The samplers of negative classes for sampled softmax and noise-contrastive estimation.

#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/mutex.h"
#include "core/frontends/tensorflow/ops/inputs.h"
#include "core/frontends/tensorflow/ops/math/formulas.h"
#include "core/frontends/tensorflow/ops/random/class_distribution.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/ops/random/streams.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

constexpr int64_t kMaxCandidates = int64_t{1} << 24;
constexpr int64_t kMaxTabulatedClasses = int64_t{1} << 26;  // Where each class takes memory.
constexpr int64_t kMaxTries = int64_t{1} << 28;             // To find enough distinct candidates.
constexpr int64_t kTriesBetweenPolls = int64_t{1} << 16;
constexpr uint64_t kWordsPerCandidate = 2048;

using Distribution = absl::StatusOr<std::unique_ptr<ClassDistribution>>;

class CandidateSampler : public Resource {
 public:
  CandidateSampler(OpContext& op, std::unique_ptr<ClassDistribution> classes)
      : Resource(std::string(op.name())),
        count_(op.Int("num_sampled")),
        unique_(op.Bool("unique")),
        counter_(op.Int("seed", 0), op.Int("seed2", 0)),
        classes_(std::move(classes)) {}

  // Takes the true classes, and gives the candidates and the expected counts of both.
  absl::Status Run(HostCall& call) {
    const MutexLock lock(mutex_);
    const HostTensor candidates(DType::kInt64, {count_});
    BERTH_ASSIGN_OR_RETURN(const int64_t tries, Sample(candidates.values<int64_t>(), call.step));
    call.results[0] = candidates;
    call.results[1] = ExpectedCounts(call.tensor(0), tries);
    call.results[2] = ExpectedCounts(candidates, tries);
    return classes_->Observe(call.tensor(0).values<int64_t>());
  }

  void Keep(Archive& archive) override {
    counter_.Keep(archive);
    classes_->Keep(archive);
  }

 private:
  // Gives the number of draws that it took.
  absl::StatusOr<int64_t> Sample(absl::Span<int64_t> candidates, StepServices& step) {
    RandomWords words(counter_.Reserve(BlocksForWords(count_ * kWordsPerCandidate)));
    absl::flat_hash_set<int64_t> seen;
    int64_t tries = 0;
    for (int64_t& candidate : candidates) {
      do {
        BERTH_REQUIRE(++tries <= kMaxTries, "found only ", seen.size(), " of ", count_,
                      " distinct candidates in ", kMaxTries, " draws. Lower num_sampled");
        if (tries % kTriesBetweenPolls == 0) BERTH_RETURN_IF_ERROR(step.CheckCancelled());
        candidate = classes_->Sample(words);
      } while (unique_ && !seen.insert(candidate).second);
    }
    return tries;
  }

  HostTensor ExpectedCounts(const HostTensor& ids, int64_t tries) const {
    HostTensor counts(DType::kFloat32, ids.shape());
    const auto draws = static_cast<double>(tries);
    std::ranges::transform(ids.values<int64_t>(), counts.values<float>().begin(), [&](int64_t id) {
      const double chance = classes_->Probability(id);
      return tries == count_ ? chance * draws : -std::expm1(draws * std::log1p(-chance));
    });
    return counts;
  }

  const int64_t count_;
  const bool unique_;
  StreamCounter counter_;
  Mutex mutex_;
  const std::unique_ptr<ClassDistribution> classes_;
};

absl::Status CheckEnoughClasses(OpContext& op, int64_t classes) {
  BERTH_REQUIRE(!op.Bool("unique") || op.Int("num_sampled") <= classes,
                "Sampler's range is too small: ", classes, " classes can be drawn, but ",
                op.Int("num_sampled"), " distinct ones are wanted");
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ClassCount(OpContext& op, int64_t limit) {
  const int64_t classes = op.Int("range_max");
  BERTH_REQUIRE(classes >= 1 && classes <= limit, "range_max must be in [1, ", limit, "], but is ",
                classes);
  return classes;
}

template <auto kMake, int64_t kLimit>
Distribution OverRange(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const int64_t classes, ClassCount(op, kLimit));
  BERTH_RETURN_IF_ERROR(CheckEnoughClasses(op, classes));
  return kMake(classes);
}

Distribution FixedUnigrams(OpContext& op) {
  if (!op.String("vocab_file", "").empty()) {
    return Unimplemented("vocab_file is not supported. Pass the counts as `unigrams`");
  }
  BERTH_ASSIGN_OR_RETURN(const int64_t classes, ClassCount(op, kMaxTabulatedClasses));
  const std::vector<float> unigrams = op.Floats("unigrams");
  const int64_t reserved = op.Int("num_reserved_ids", 0);
  const int64_t shards = op.Int("num_shards", 1);
  const int64_t shard = op.Int("shard", 0);
  const float distortion = op.Float("distortion", 1);
  BERTH_REQUIRE(shard >= 0 && shard < shards, "shard ", shard, " is not in [0, ", shards, ")");
  BERTH_REQUIRE(reserved >= 0 && reserved <= kMaxTabulatedClasses,
                "num_reserved_ids must be in [0, ", kMaxTabulatedClasses, "], but is ", reserved);
  std::vector<float> weights;
  for (int64_t id = 0; id < reserved + std::ssize(unigrams); ++id) {
    if (id % shards != shard) continue;
    weights.push_back(id < reserved ? 0 : std::pow(unigrams[id - reserved], distortion));
  }
  BERTH_REQUIRE(std::ssize(weights) == classes, "range is ", classes,
                " must be equal to weights size ", weights.size());
  BERTH_RETURN_IF_ERROR(CheckEnoughClasses(op, classes - std::ranges::count(weights, 0.0F)));
  return WeightedClasses(std::move(weights));
}

Value TrueClasses(OpContext& op) {
  return ExactInput(op, 0, "true_classes", DType::kInt64, {op.input(0).dim(0), op.Int("num_true")});
}

absl::Status SampleCandidates(OpContext& op, Distribution (*make_classes)(OpContext&)) {
  const Value truth = TrueClasses(op);
  const int64_t count = op.Int("num_sampled");
  BERTH_REQUIRE(count >= 1 && count <= kMaxCandidates, "num_sampled must be in [1, ",
                kMaxCandidates, "], but is ", count);
  const auto make = [&]() -> absl::StatusOr<std::shared_ptr<Resource>> {
    BERTH_ASSIGN_OR_RETURN(auto classes, make_classes(op));
    return std::make_shared<CandidateSampler>(op, std::move(classes));
  };
  BERTH_ASSIGN_OR_RETURN(const auto sampler, NodeState<CandidateSampler>(op, make));
  return op.Return(op.builder().Call(
      "sample candidates", {truth},
      {Type::Tensor(DType::kInt64, {count}), Type::Tensor(DType::kFloat32, truth.shape()),
       Type::Tensor(DType::kFloat32, {count})},
      [sampler](HostCall& call) { return sampler->Run(call); }));
}

absl::Status AllCandidates(OpContext& op) {
  const Shape shape = {op.Int("num_sampled")};
  const Value truth = TrueClasses(op);
  Builder& builder = op.builder();
  return op.Return({Iota(builder, DType::kInt64, shape),
                    Filled(builder, DType::kFloat32, truth.shape(), 1),
                    Filled(builder, DType::kFloat32, shape, 1)});
}

// The row, the candidate's position and the logit's correction, for each true class among the
// candidates.
absl::StatusOr<HostTensors> FindHits(absl::Span<const HostTensor> in) {
  absl::flat_hash_map<int64_t, int64_t> position_of;
  int64_t next = 0;
  for (const int64_t candidate : in[1].values<int64_t>()) position_of[candidate] = next++;
  std::vector<int32_t> rows;
  std::vector<int64_t> positions;
  const absl::Span<const int64_t> truth = in[0].values<int64_t>();
  for (size_t i = 0; i < truth.size(); ++i) {
    if (const auto hit = position_of.find(truth[i]); hit != position_of.end()) {
      rows.push_back(static_cast<int32_t>(i / in[0].shape()[1]));
      positions.push_back(hit->second);
    }
  }
  const Shape shape = {std::ssize(rows)};
  const std::vector<float> weights(rows.size(), std::numeric_limits<float>::lowest());
  return HostTensors{HostTensor::Of<int32_t>(shape, rows),
                     HostTensor::Of<int64_t>(shape, positions),
                     HostTensor::Of<float>(shape, weights)};
}

absl::Status AccidentalHits(OpContext& op) {
  return op.Return(op.builder().Compute(
      "find accidental hits", {TrueClasses(op), Cast(IndexInput(op, 1, 1), DType::kInt64)},
      {Type::OpenTensor(DType::kInt32), Type::OpenTensor(DType::kInt64),
       Type::OpenTensor(DType::kFloat32)},
      FindHits));
}

}  // namespace

void AddCandidateOps(OpTable& ops) {
  constexpr std::string_view kOutputs =
      "sampled_candidates true_expected_count sampled_expected_count";
  const auto add = [&](const std::string& name, Distribution (*make_classes)(OpContext&)) {
    const auto lower = [make_classes](OpContext& op) { return SampleCandidates(op, make_classes); };
    ops.Add(name + "CandidateSampler", 1, lower).Outputs(kOutputs).Stateful();
  };
  add("Uniform", OverRange<UniformClasses, kMaxElements>);
  add("LogUniform", OverRange<LogUniformClasses, kMaxElements>);
  add("LearnedUnigram", OverRange<LearnedClasses, kMaxTabulatedClasses>);
  add("ThreadUnsafeUnigram", OverRange<LearnedClasses, kMaxTabulatedClasses>);
  add("FixedUnigram", FixedUnigrams);
  ops.Add("AllCandidateSampler", 1, AllCandidates).Outputs(kOutputs);
  ops.Add("ComputeAccidentalHits", 2, AccidentalHits).Outputs("indices ids weights");
}

}  // namespace berth

// TensorFlow 1's statistics of a pipeline: stages that measure each element, and an aggregator that
// a later stage hands down to them.

#include <chrono>
#include <map>
#include <utility>

#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/summaries/histogram.h"
#include "proto/tensorflow/summary.pb.h"

namespace berth {
namespace {

// Thread-safe.
class StatsAggregator : public Resource {
 public:
  using Resource::Resource;

  absl::Status Add(const std::string& tag, double value) {
    const MutexLock lock(mutex_);
    if (!histograms_.contains(tag)) BERTH_RETURN_IF_ERROR(Charge(tag));
    histograms_[tag].Add(value);
    return absl::OkStatus();
  }

  std::string SerializedSummary() {
    const MutexLock lock(mutex_);
    tensorflow::Summary summary;
    for (const auto& [tag, histogram] : histograms_) histogram.AppendTo(summary, tag);
    return summary.SerializeAsString();
  }

  void Keep(Archive& archive) override {
    const MutexLock lock(mutex_);
    archive(histograms_);
    if (!archive.is_reading()) return;
    for (const auto& [tag, histogram] : histograms_) archive.Update(Charge(tag));
  }

 private:
  absl::Status Charge(const std::string& tag) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    constexpr int64_t kHistogramBytes = 13 << 10;
    return charge_.Add(std::ssize(tag) + kHistogramBytes);
  }

  Mutex mutex_;
  std::map<std::string, Histogram> histograms_ ABSL_GUARDED_BY(mutex_);
  HostCharge charge_ ABSL_GUARDED_BY(mutex_){"the statistics of a dataset", "Use fewer tags."};
};

absl::Status DeclareAggregator(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(auto aggregator, op.SharedResource([&] {
    return std::make_shared<StatsAggregator>(op.ResourceName());
  }));
  return op.ReturnHandle(std::move(aggregator));
}

absl::Status SummarizeAggregator(OpContext& op,
                                 const std::shared_ptr<StatsAggregator>& aggregator) {
  return ReturnCalled(op, {}, {Type::Tensor(DType::kString, {})}, [aggregator](HostCall& call) {
    call.results[0] = StringScalar(aggregator->SerializedSummary());
    return absl::OkStatus();
  });
}

// The elements of `input`, each taken by `next(pull, cursor)`.
template <typename Next>
Recipe Watched(const DatasetPtr& input, const Next& next) {
  return {input->cardinality(), [=] { return WithState(next, input->Open()); }};
}

absl::StatusOr<Recipe> Aggregated(DatasetInputs& in) {
  const Element handle = in.range(1, 2);
  const auto aggregator = handle.empty() ? nullptr : ObjectIn<StatsAggregator>(handle[0]);
  BERTH_REQUIRE(aggregator != nullptr, "input 1 must be a StatsAggregator");
  const std::string prefix = in.text(2).empty() ? "" : in.text(2) + "::";
  const Pull::Recorder record = [=](const std::string& tag, double value) {
    return aggregator->Add(prefix + tag, value);
  };
  return Watched(in.dataset(0), [record](Pull& pull, Cursor& input) {
    const Pull::Recorder* const outer = std::exchange(pull.recorder, &record);
    Pulled next = input.Next(pull);
    pull.recorder = outer;
    return next;
  });
}

using Microseconds = std::chrono::duration<double, std::micro>;

double LatencyOf(const Element& /*element*/, Microseconds taken) { return taken.count(); }

double BytesOf(const Element& element, Microseconds /*taken*/) {
  int64_t bytes = 0;
  for (const Datum& component : element) {
    if (const auto* tensor = std::get_if<HostTensor>(&component)) {
      bytes += tensor->dtype() == DType::kString ? KeptBytes(*tensor) : tensor->bytes();
    }
  }
  return static_cast<double>(bytes);
}

Lowering Measuring(double (*measure)(const Element&, Microseconds)) {
  return DatasetOp([measure](DatasetInputs& in) {
    return Watched(in.dataset(0), [measure, tag = in.text(1)](Pull& pull, Cursor& input) -> Pulled {
      const auto start = std::chrono::steady_clock::now();
      Pulled next = input.Next(pull);
      if (pull.recorder == nullptr || !next.ok() || !next->has_value()) return next;
      BERTH_RETURN_IF_ERROR(
          (*pull.recorder)(tag, measure(**next, std::chrono::steady_clock::now() - start)));
      return next;
    });
  });
}

}  // namespace

void AddStatisticsOps(OpTable& ops) {
  ops.Add("ExperimentalStatsAggregatorHandle", 0, DeclareAggregator);
  ops.Add("ExperimentalStatsAggregatorSummary", 1,
          OnResource<StatsAggregator>("a StatsAggregator", SummarizeAggregator))
      .Stateful();
  ops.Add("ExperimentalSetStatsAggregatorDataset", 4, DatasetOp(Aggregated));
  ops.Add("ExperimentalLatencyStatsDataset", 2, Measuring(LatencyOf));
  ops.Add("ExperimentalBytesProducedStatsDataset", 2, Measuring(BytesOf));
}

}  // namespace berth

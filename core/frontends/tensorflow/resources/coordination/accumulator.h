#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/host_budget.h"
#include "core/base/mutex.h"
#include "core/ir/host_call.h"
#include "core/ir/resource.h"

namespace berth {

struct AccumulatorSpec {
  DType dtype = DType::kFloat32;
  PartialShape shape = {};
  bool is_sparse = false;
  bool averages = true;  // Otherwise it sums.
};

// Some rows of a tensor.
struct GradientRows {
  Dims indices;
  HostTensor values;
  std::optional<Shape> dense_shape = std::nullopt;
};

// Collects the gradients of replicas, and drops those of an earlier global step. A dense gradient
// counts as one row. Thread-safe.
class Accumulator : public Resource {
 public:
  // REQUIRES: the type is a float.
  Accumulator(std::string name, AccumulatorSpec spec);

  const AccumulatorSpec& spec() const { return spec_; }

  absl::Status Apply(int64_t local_step, const GradientRows& gradient);

  // Waits for `count` gradients, takes all that there are, and advances the global step. Each row
  // is averaged over the gradients that had it.
  absl::StatusOr<GradientRows> Take(StepServices& step, int64_t count);

  void SetGlobalStep(int64_t global_step);
  int64_t count() const;
  void Keep(Archive& archive) override;

 private:
  struct Row {
    std::vector<double> sum;
    int64_t count = 0;

    void Keep(Archive& archive);
  };

  absl::Status Check(const GradientRows& gradient) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckSparse(const GradientRows& gradient) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const AccumulatorSpec spec_;

  mutable Mutex mutex_;
  std::condition_variable changed_;
  int64_t global_step_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  Shape row_shape_ ABSL_GUARDED_BY(mutex_);
  std::map<int64_t, Row> rows_ ABSL_GUARDED_BY(mutex_);
  HostCharge charge_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth

#include "core/frontends/tensorflow/resources/coordination/accumulator.h"

#include <algorithm>
#include <utility>

#include "core/frontends/tensorflow/resources/host/batching.h"
#include "core/frontends/tensorflow/resources/host/waiting.h"
#include "core/ir/archive.h"

namespace berth {
namespace {

// REQUIRES: at least one axis.
Shape RowShape(const HostTensor& rows) { return {rows.shape().begin() + 1, rows.shape().end()}; }

}  // namespace

Accumulator::Accumulator(std::string name, AccumulatorSpec spec)
    : Resource(std::move(name)),
      spec_(std::move(spec)),
      charge_(absl::StrCat("accumulator '", this->name(), "'"), "Take its gradient more often.") {}

void Accumulator::Row::Keep(Archive& archive) { archive(sum, count); }

void Accumulator::Keep(Archive& archive) {
  const MutexLock lock(mutex_);
  int64_t bytes = charge_.amount();
  archive(global_step_, count_, row_shape_, rows_, bytes);
  if (archive.is_reading() && archive.ok()) archive.Update(charge_.Add(bytes));
}

// REQUIRES: the declared shape has a rank.
absl::Status Accumulator::CheckSparse(const GradientRows& gradient) const {
  const Shape declared = spec_.shape.dims.value_or(Shape());
  if (const std::optional<Shape>& dense = gradient.dense_shape) {
    const Shape first(dense->begin(),
                      dense->begin() + std::min(std::ssize(*dense), std::ssize(declared)));
    if (!spec_.shape.Admits(first)) {
      return InvalidArgument("Shape mismatch: accumulator '", name(), "' expected the dense shape ",
                             spec_.shape.ToString(), ", got ", ShapeString(*dense));
    }
  }
  for (const int64_t index : gradient.indices) {
    if (declared.empty() || declared[0] < 0 || index < declared[0]) continue;
    return InvalidArgument("Shape mismatch: index of slice is ", index, ", but accumulator '",
                           name(), "' has ", declared[0], " rows");
  }
  return absl::OkStatus();
}

absl::Status Accumulator::Check(const GradientRows& gradient) const {
  const HostTensor& values = gradient.values;
  if (values.dtype() != spec_.dtype || values.rank() == 0 ||
      values.shape()[0] != std::ssize(gradient.indices)) {
    return InvalidArgument("accumulator '", name(), "' expected ", gradient.indices.size(),
                           " rows of ", spec_.dtype, ", but got ", values.Describe());
  }
  const Shape row = RowShape(values);
  PartialShape declared = spec_.shape;
  if (spec_.is_sparse && declared.dims) {
    BERTH_RETURN_IF_ERROR(CheckSparse(gradient));
    // It may declare only the first axes.
    declared.dims->resize(std::max(declared.dims->size(), row.size() + 1), -1);
    declared.dims->erase(declared.dims->begin());
  }
  if (count_ > 0) declared = {row_shape_};
  if (declared.Admits(row)) return absl::OkStatus();
  return InvalidArgument("Shape mismatch: accumulator '", name(), "' expected ",
                         declared.ToString(), ", got ", ShapeString(row));
}

absl::Status Accumulator::Apply(int64_t local_step, const GradientRows& gradient) {
  const MutexLock lock(mutex_);
  if (local_step < global_step_) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(Check(gradient));
  const int64_t width = NumElements(RowShape(gradient.values));
  int64_t added = 0;
  for (const int64_t row : gradient.indices) added += rows_.contains(row) ? 0 : 1;
  constexpr int64_t kBookkeeping = 2 * sizeof(Row);
  BERTH_RETURN_IF_ERROR(charge_.Add(added * (kBookkeeping + width * SizeOf(DType::kFloat64))));
  int64_t next = 0;
  for (const int64_t index : gradient.indices) {
    Row& row = rows_[index];
    row.sum.resize(width);
    for (double& sum : row.sum) sum += gradient.values.DoubleAt(next++);
    ++row.count;
  }
  row_shape_ = RowShape(gradient.values);
  ++count_;
  changed_.notify_all();
  return absl::OkStatus();
}

absl::StatusOr<GradientRows> Accumulator::Take(StepServices& step, int64_t count) {
  if (count <= 0) return InvalidArgument("Argument num_required must be positive, but was ", count);
  MutexLock lock(mutex_);
  BERTH_RETURN_IF_ERROR(Await(step, lock, changed_, [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return count_ >= count;
  }));
  GradientRows taken;
  BERTH_ASSIGN_OR_RETURN(
      taken.values, HostTensor::Allocate(spec_.dtype, BatchShape(std::ssize(rows_), row_shape_)));
  int64_t next = 0;
  for (const auto& [index, row] : rows_) {
    taken.indices.push_back(index);
    const double divisor = spec_.averages ? static_cast<double>(row.count) : 1;
    for (const double sum : row.sum) taken.values.SetDouble(next++, sum / divisor);
  }
  rows_.clear();
  charge_.Clear();
  count_ = 0;
  if (global_step_ < INT64_MAX) ++global_step_;
  return taken;
}

void Accumulator::SetGlobalStep(int64_t global_step) {
  const MutexLock lock(mutex_);
  global_step_ = global_step;
}

int64_t Accumulator::count() const {
  const MutexLock lock(mutex_);
  return count_;
}

}  // namespace berth

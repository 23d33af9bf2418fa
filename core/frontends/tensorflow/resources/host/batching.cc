#include "core/frontends/tensorflow/resources/host/batching.h"

#include <algorithm>
#include <string>

#include "core/base/host_budget.h"
#include "core/base/status.h"

namespace berth {
namespace {

// Copies `from` to the corner of `to`, which has the same rank and is no smaller.
void CopyToCorner(const HostTensor& from, const HostTensor& to) {
  if (from.elements() == 0) return;
  if (from.rank() <= 1 || from.shape() == to.shape()) {
    return CopyElements(from, 0, to, 0, from.elements());
  }
  for (int64_t i = 0; i < from.shape()[0]; ++i) CopyToCorner(from.Row(i), to.Row(i));
}

// Strings are copied where their tensors were only shared, so they may grow without bound.
absl::Status AdmitStrings(absl::Span<const HostTensor> rows) {
  if (rows.empty() || rows[0].dtype() != DType::kString) return absl::OkStatus();
  return HostCharge("a batch of strings", "Use smaller batches.").Add(KeptBytes(rows));
}

}  // namespace

void CopyElements(const HostTensor& from, int64_t from_first, const HostTensor& to,
                  int64_t to_first, int64_t count) {
  if (from.dtype() == DType::kString) {
    std::copy_n(from.values<std::string>().begin() + from_first, count,
                to.values<std::string>().begin() + to_first);
  } else {
    const int size = SizeOf(from.dtype());
    std::copy_n(from.data() + from_first * size, count * size, to.data() + to_first * size);
  }
}

absl::StatusOr<HostTensor> Filled(const HostTensor& value, Shape shape) {
  BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(value.dtype(), std::move(shape)));
  const int64_t count = tensor.elements();
  if (count == 0) return tensor;
  if (value.dtype() == DType::kString) {
    BERTH_RETURN_IF_ERROR(HostCharge("a padded batch of strings", "Use a shorter padding value.")
                              .Add(count * std::ssize(value.values<std::string>()[0])));
  }
  CopyElements(value, 0, tensor, 0, 1);
  for (int64_t done = 1; done < count; done *= 2) {
    CopyElements(tensor, 0, tensor, done, std::min(done, count - done));
  }
  return tensor;
}

HostTensor CopyOfRow(const HostTensor& tensor, int64_t index) {
  const HostTensor row = tensor.Row(index);
  HostTensor copy(row.dtype(), row.shape());
  CopyElements(row, 0, copy, 0, row.elements());
  return copy;
}

Shape BatchShape(int64_t count, const Shape& row) {
  Shape shape = row;
  shape.insert(shape.begin(), count);
  return shape;
}

absl::StatusOr<HostTensor> StackTensors(absl::Span<const HostTensor> rows) {
  BERTH_RETURN_IF_ERROR(AdmitStrings(rows));
  const HostTensor& first = rows[0];
  BERTH_ASSIGN_OR_RETURN(
      HostTensor batch,
      HostTensor::Allocate(first.dtype(), BatchShape(std::ssize(rows), first.shape())));
  const int64_t size = first.elements();
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i].dtype() != first.dtype() || rows[i].shape() != first.shape()) {
      return InvalidArgument("Cannot batch tensors with different shapes: the first is ",
                             first.Describe(), " and element ", i, " is ", rows[i].Describe(),
                             ". Use a padded batch for elements that vary in size.");
    }
    CopyElements(rows[i], 0, batch, i * size, size);
  }
  return batch;
}

absl::StatusOr<HostTensor> StackPadded(absl::Span<const HostTensor> rows, const Shape& row_shape,
                                       const HostTensor& fill) {
  BERTH_RETURN_IF_ERROR(AdmitStrings(rows));
  Shape padded = row_shape;
  for (int64_t& size : padded) size = std::max<int64_t>(size, 0);
  for (const HostTensor& row : rows) {
    if (row.dtype() != fill.dtype() || row.shape().size() != padded.size()) {
      return InvalidArgument("All elements in a batch must have the same rank and type as the ",
                             "padded shape: ", row.Describe(), " cannot be padded to ",
                             DescribeTensor(fill.dtype(), row_shape));
    }
    for (int axis = 0; axis < row.rank(); ++axis) {
      if (row.shape()[axis] <= padded[axis]) continue;
      if (row_shape[axis] >= 0) {
        return MakeError(absl::StatusCode::kDataLoss,
                         "Attempted to pad to a smaller size than the input element: ",
                         row.Describe(), " does not fit ", ShapeString(row_shape));
      }
      padded[axis] = row.shape()[axis];
    }
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor batch, Filled(fill, BatchShape(std::ssize(rows), padded)));
  for (int64_t i = 0; i < std::ssize(rows); ++i) CopyToCorner(rows[i], batch.Row(i));
  return batch;
}

}  // namespace berth

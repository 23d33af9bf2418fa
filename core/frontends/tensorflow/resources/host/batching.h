#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/host_tensor.h"

// Host tensors of any type, strings included, put together and taken apart.

namespace berth {

// REQUIRES: the tensors have one type and both ranges exist.
void CopyElements(const HostTensor& from, int64_t from_first, const HostTensor& to,
                  int64_t to_first, int64_t count);

// A tensor whose every element is `value`, which has one.
absl::StatusOr<HostTensor> Filled(const HostTensor& value, Shape shape);

// A row with storage of its own, so that keeping it does not keep the others.
HostTensor CopyOfRow(const HostTensor& tensor, int64_t index);

// [count, row...]
Shape BatchShape(int64_t count, const Shape& row);

// Fails unless all have the type and shape of the first. REQUIRES: there is at least one.
absl::StatusOr<HostTensor> StackTensors(absl::Span<const HostTensor> rows);

// Pads each row with the scalar `fill` up to `row_shape`, whose unknown sizes are the largest among
// the rows. Fails if a row has another type or rank, or is too large.
absl::StatusOr<HostTensor> StackPadded(absl::Span<const HostTensor> rows, const Shape& row_shape,
                                       const HostTensor& fill);

}  // namespace berth

#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/host_budget.h"
#include "core/ir/archive.h"
#include "core/ir/datum.h"

namespace berth {

// The components of an element of a dataset: host tensors, and objects such as a window's datasets.
using Element = std::vector<Datum>;

// The parts of a sparse or a ragged tensor, as one component.
struct TensorBundle : Object {
  explicit TensorBundle(std::vector<HostTensor> kept) : tensors(std::move(kept)) {}

  const std::vector<HostTensor> tensors;
};

// Objects stacked as tensors are. It has at least one axis, and holds no other ObjectBatch.
struct ObjectBatch : Object {
  Shape shape;
  std::vector<Datum> items;
};

// The contents of a TensorBundle, or of a batch of them.
struct Bundles {
  Shape shape;
  std::vector<std::vector<HostTensor>> items = {};
};

absl::StatusOr<Bundles> BundlesIn(const Datum& datum);

// What it costs to keep an element in host memory.
int64_t KeptBytes(const Element& element);

// With its tensors' bytes, which are charged for by themselves.
int64_t BytesIn(const Element& element);

// After the elements have been read from an archive, charges for them.
template <std::ranges::range Elements>
void ChargeForRead(Archive& archive, const Elements& elements, HostCharge& charge) {
  if (!archive.is_reading()) return;
  for (const Element& element : elements) archive.Update(charge.Add(KeptBytes(element)));
}

// The size that the first axis of all components must share.
absl::StatusOr<int64_t> CountRows(const Element& element);

// Shares the element's storage. REQUIRES: the index is below CountRows.
Element RowOf(const Element& element, int64_t index);

// Component `index` of all the elements, which must be a tensor in each.
absl::StatusOr<std::vector<HostTensor>> Column(absl::Span<const Element> elements, size_t index);

// Stacks each component along a new first axis. REQUIRES: there is at least one element.
absl::StatusOr<Element> StackElements(absl::Span<const Element> elements);

// Fails unless the element has these types and, if there are any, shapes. A variant is any object.
absl::Status CheckElement(const Element& element, absl::Span<const DType> types,
                          absl::Span<const PartialShape> shapes);

}  // namespace berth

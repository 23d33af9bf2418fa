#include "core/runtime/largest_batch.h"

#include <chrono>
#include <string>
#include <utility>
#include <vector>

namespace berth {
namespace {

constexpr std::chrono::seconds kLongestSearch(3);

// Compiling may read a feed of this size, so it must have elements (see Session::Check).
constexpr int64_t kMostReadBytes = 64 << 10;

// Lives no longer than `tensor`.
HostTensor FirstRows(const HostTensor& tensor, int64_t rows) {
  Shape shape = tensor.shape();
  shape[0] = rows;
  const int64_t elements = NumElements(shape);
  if (tensor.dtype() == DType::kString) {
    return HostTensor::Of<std::string>(std::move(shape),
                                       tensor.values<std::string>().first(elements));
  }
  if (tensor.data() == nullptr && elements * SizeOf(tensor.dtype()) <= kMostReadBytes) {
    return {tensor.dtype(), std::move(shape)};
  }
  return HostTensor::Wrap(tensor.dtype(), std::move(shape), tensor.data(), nullptr);
}

const HostTensor* WithRows(const Datum& feed) {
  const auto* tensor = std::get_if<HostTensor>(&feed);
  return tensor != nullptr && tensor->rank() > 0 ? tensor : nullptr;
}

}  // namespace

BatchSizes FindLargestBatch(absl::Span<const Datum> feeds,
                            absl::FunctionRef<bool(absl::Span<const Datum>)> fits) {
  BatchSizes sizes;
  int64_t most_elements = 0;
  for (const Datum& feed : feeds) {
    const HostTensor* tensor = WithRows(feed);
    if (tensor == nullptr || tensor->elements() <= most_elements) continue;
    most_elements = tensor->elements();
    sizes.fed = tensor->shape()[0];
  }

  const auto deadline = std::chrono::steady_clock::now() + kLongestSearch;
  int64_t too_many = sizes.fed;
  while (too_many - sizes.fitting > 1 && std::chrono::steady_clock::now() < deadline) {
    const int64_t rows = (sizes.fitting + too_many) / 2;
    std::vector<Datum> fewer(feeds.begin(), feeds.end());
    for (Datum& feed : fewer) {
      const HostTensor* tensor = WithRows(feed);
      if (tensor != nullptr && tensor->shape()[0] == sizes.fed) feed = FirstRows(*tensor, rows);
    }
    (fits(fewer) ? sizes.fitting : too_many) = rows;
  }
  return sizes;
}

}  // namespace berth

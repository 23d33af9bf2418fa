#include "core/tensor/shape.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace berth {

absl::Status ValidateShape(absl::Span<const int64_t> shape) {
  if (shape.size() > kMaxRank) {
    return InvalidArgument("a shape has ", shape.size(), " dimensions; the limit is ", kMaxRank);
  }
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0) return InvalidArgument("shape ", ShapeString(shape), " has a negative size");
    if (__builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count) || count > kMaxElements) {
      return InvalidArgument("shape ", ShapeString(shape), " exceeds the limit of 2^52 elements");
    }
  }
  return absl::OkStatus();
}

std::string ShapeString(absl::Span<const int64_t> shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ","), "]");
}

std::optional<Shape> BroadcastShapes(absl::Span<const int64_t> a, absl::Span<const int64_t> b) {
  if (a.size() < b.size()) std::swap(a, b);
  Shape result(a.begin(), a.end());
  const size_t lead = a.size() - b.size();
  for (size_t i = 0; i < b.size(); ++i) {
    int64_t& size = result[lead + i];
    if (size == 1) {
      size = b[i];
    } else if (b[i] != 1 && b[i] != size) {
      return std::nullopt;
    }
  }
  return result;
}

bool PartialShape::IsComplete() const {
  return dims && std::ranges::all_of(*dims, [](int64_t size) { return size >= 0; });
}

bool PartialShape::Admits(absl::Span<const int64_t> shape) const {
  return !dims || std::ranges::equal(*dims, shape, [](int64_t declared, int64_t size) {
    return declared < 0 || declared == size;
  });
}

std::string PartialShape::ToString() const {
  if (!dims) return "<unknown>";
  const auto append = [](std::string* out, int64_t size) {
    absl::StrAppend(out, size < 0 ? "?" : absl::StrCat(size));
  };
  return absl::StrCat("[", absl::StrJoin(*dims, ",", append), "]");
}

}  // namespace berth

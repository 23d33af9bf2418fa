#include "core/frontends/tensorflow/checkpoint/slice.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "proto/tensorflow/bundle.pb.h"

namespace berth {
namespace {

// Sorts as the numbers do: n one-bits, a zero bit and the value, in the fewest n bytes.
// REQUIRES: -1 <= number <= kMaxElements, which takes at most 8 bytes.
void AppendOrdered(int64_t number, std::string& key) {
  if (number < 0) return key.push_back('\x7f');
  const int bytes = static_cast<int>(std::bit_width(static_cast<uint64_t>(number))) / 7 + 1;
  const uint64_t bits = ((uint64_t{1} << bytes) - 1) << (7 * bytes) | number;
  for (int i = bytes - 1; i >= 0; --i) key.push_back(static_cast<char>(bits >> (8 * i)));
}

bool ParseAxis(std::string_view text, TensorSlice& slice) {
  int64_t& start = slice.starts.emplace_back(0);
  int64_t& length = slice.lengths.emplace_back(TensorSlice::kWholeAxis);
  if (text == "-") return true;
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(text, absl::MaxSplits(',', 1));
  return absl::SimpleAtoi(parts.first, &start) && absl::SimpleAtoi(parts.second, &length) &&
         length >= 0;
}

// Where the element `index` of the whole tensor is within a slice of that shape.
int64_t PositionIn(const Dims& starts, const Shape& shape, const Dims& index) {
  int64_t position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + index[axis] - starts[axis];
  }
  return position;
}

}  // namespace

TensorSlice TensorSlice::Of(const tensorflow::TensorSliceProto& box, const Shape& whole_shape) {
  TensorSlice slice{.whole_shape = whole_shape};
  for (const tensorflow::TensorSliceProto::Extent& extent : box.extent()) {
    slice.starts.push_back(extent.start());
    slice.lengths.push_back(extent.has_length() ? extent.length() : TensorSlice::kWholeAxis);
  }
  return slice;
}

TensorSlice TensorSlice::Whole(const Shape& shape) {
  return {shape, Dims(shape.size(), 0), Dims(shape.size(), kWholeAxis)};
}

absl::StatusOr<std::optional<TensorSlice>> TensorSlice::Parse(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::vector<std::string_view> words = absl::StrSplit(text, absl::MaxSplits(' ', kMaxRank));
  TensorSlice slice;
  bool parsed = true;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    parsed &= absl::SimpleAtoi(words[i], &slice.whole_shape.emplace_back());
  }
  for (const std::string_view axis : absl::StrSplit(words.back(), absl::MaxSplits(':', kMaxRank))) {
    parsed &= ParseAxis(axis, slice);
  }
  if (!parsed || !slice.IsValid()) {
    return InvalidArgument("\"", text,
                           "\" is not a shape and a slice within it, like \"300 2 150,150:-\"");
  }
  return slice;
}

absl::StatusOr<TensorSlice> TensorSlice::ToSave(std::string_view name, std::string_view text,
                                                const HostTensor& tensor) {
  BERTH_ASSIGN_OR_RETURN(const std::optional<TensorSlice> slice, Parse(text));
  if (!slice) return Whole(tensor.shape());
  if (slice->shape() == tensor.shape()) return *slice;
  return InvalidArgument("\"", name, "\" is ", tensor.Describe(), ", but its slice \"", text,
                         "\" has shape ", ShapeString(slice->shape()));
}

tensorflow::TensorSliceProto TensorSlice::ToProto() const {
  tensorflow::TensorSliceProto box;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    tensorflow::TensorSliceProto::Extent& extent = *box.add_extent();
    extent.set_start(starts[axis]);
    if (lengths[axis] != kWholeAxis) extent.set_length(lengths[axis]);
  }
  return box;
}

bool TensorSlice::IsValid() const {
  if (!ValidateShape(whole_shape).ok() || starts.size() != whole_shape.size()) return false;
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    const int64_t start = starts[axis];
    const int64_t length = lengths[axis];
    const bool within = length == kWholeAxis
                            ? start == 0
                            : start >= 0 && length >= 0 && length <= whole_shape[axis] - start;
    if (!within) return false;
  }
  return true;
}

Shape TensorSlice::shape() const {
  Shape shape = lengths;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == kWholeAxis) shape[axis] = whole_shape[axis];
  }
  return shape;
}

std::string TensorSlice::Key(std::string_view name) const {
  std::string key(1, '\0');
  for (const char c : name) {
    key.push_back(c);
    if (c == '\0' || c == '\xff') key.push_back(static_cast<char>(~c));
  }
  key.append({'\0', '\1', '\1', static_cast<char>(starts.size())});
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    AppendOrdered(starts[axis], key);
    AppendOrdered(lengths[axis], key);
  }
  return key;
}

TensorSlice TensorSlice::Intersect(const TensorSlice& other) const {
  TensorSlice common{whole_shape, starts, shape()};
  const Shape other_shape = other.shape();
  for (size_t axis = 0; axis < starts.size(); ++axis) {
    const int64_t end =
        std::min(starts[axis] + common.lengths[axis], other.starts[axis] + other_shape[axis]);
    common.starts[axis] = std::max(starts[axis], other.starts[axis]);
    common.lengths[axis] = std::max<int64_t>(end - common.starts[axis], 0);
  }
  return common;
}

void CopyOverlap(const TensorSlice& from, const HostTensor& source, const TensorSlice& to,
                 const HostTensor& destination) {
  const TensorSlice common = from.Intersect(to);
  const int64_t run = common.lengths.empty() ? 1 : common.lengths.back();
  const int64_t size = SizeOf(source.dtype());
  Dims index = common.starts;
  for (int64_t left = NumElements(common.lengths); left > 0; left -= run) {
    const int64_t read = PositionIn(from.starts, source.shape(), index);
    const int64_t written = PositionIn(to.starts, destination.shape(), index);
    if (source.dtype() == DType::kString) {
      std::copy_n(&source.values<std::string>()[read], run,
                  &destination.values<std::string>()[written]);
    } else {
      std::memcpy(destination.data() + written * size, source.data() + read * size, run * size);
    }
    for (int axis = source.rank() - 2; axis >= 0; --axis) {
      if (++index[axis] < common.starts[axis] + common.lengths[axis]) break;
      index[axis] = common.starts[axis];
    }
  }
}

}  // namespace berth

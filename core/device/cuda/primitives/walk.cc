#include "core/device/cuda/primitives/walk.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

#include "core/device/cuda/primitives/compose.h"

namespace berth::cuda {
namespace {

// A tile's extent along the packets. With 32 threads it is 8 or more elements along the other axis.
constexpr int kTileColumns = 16;

// A broadcast axis counts as the slowest.
int64_t Distance(int64_t stride) {
  return stride == 0 ? std::numeric_limits<int64_t>::max() : std::abs(stride);
}

// Keeps axes [begin, end), slowest first for the leader, and joins those that it can.
void Arrange(std::vector<Layout>& cursors, int begin, int end, int leader) {
  std::vector<int> order(end - begin);
  std::iota(order.begin(), order.end(), begin);
  std::ranges::stable_sort(order, std::greater(),
                           [&](int axis) { return Distance(cursors[leader].strides[axis]); });
  for (Layout& cursor : cursors) {
    Layout arranged;
    for (const int axis : order) {
      arranged.shape.push_back(cursor.shape[axis]);
      arranged.strides.push_back(cursor.strides[axis]);
    }
    cursor = std::move(arranged);
  }
  CoalesceAxes(absl::MakeSpan(cursors));
}

std::vector<int64_t> Scaled(std::vector<int64_t> strides, int64_t factor) {
  for (int64_t& stride : strides) stride *= factor;
  return strides;
}

}  // namespace

Walk::Walk(std::vector<Layout> cursors, int begin, int end, int leader, int width) : width_(width) {
  Arrange(cursors, begin, end, leader);
  for (int axis = cursors[0].rank() - 1; axis >= 0; --axis) {
    axes_.push_back({cursors[0].shape[axis], {}});
    for (const Layout& cursor : cursors) axes_.back().strides.push_back(cursor.strides[axis]);
  }
  if (axes_.empty()) axes_.push_back({1, std::vector<int64_t>(cursors.size())});
  columns_ = axes_[0].size;
  steps_ = axes_[0].strides;
  if (width > 1) steps_[0] = 1;  // Otherwise every packet is whole, and column 0 says so.
  axes_[0] = {CeilDiv(columns_, width), Scaled(steps_, width)};
}

void Walk::Tile() {
  const int64_t tile = kTileColumns / std::max(width_, 2);
  for (size_t cursor = 2; cursor < steps_.size(); ++cursor) {
    if (std::abs(steps_[cursor]) <= 1) continue;
    const auto along = std::find_if(axes_.begin() + 1, axes_.end(), [&](const Axis& axis) {
      return std::abs(axis.strides[cursor]) == 1;
    });
    if (along == axes_.end()) continue;
    std::rotate(axes_.begin() + 1, along, along + 1);
    if (axes_[0].size <= tile) return;
    steps_[0] = 1;
    axes_[0].strides[0] = width_;
    axes_.insert(axes_.begin() + 2, {CeilDiv(axes_[0].size, tile), Scaled(axes_[0].strides, tile)});
    axes_[0].size = tile;
    return;
  }
}

int64_t Walk::packets() const {
  int64_t count = 1;
  for (const Axis& axis : axes_) count *= axis.size;
  return count;
}

int64_t Walk::LeastStride(int cursor) const {
  int64_t least = Distance(steps_[cursor]);
  for (const Axis& axis : axes_) least = std::min(least, Distance(axis.strides[cursor]));
  return least;
}

int64_t Walk::Reach() const {
  int64_t reach = std::max(packets(), columns_);
  for (size_t cursor = 0; cursor < steps_.size(); ++cursor) {
    int64_t extent = (width_ - 1) * std::abs(steps_[cursor]);
    for (const Axis& axis : axes_) extent += (axis.size - 1) * std::abs(axis.strides[cursor]);
    reach = std::max(reach, extent);
  }
  return reach;
}

std::vector<std::byte> Walk::Encode(int capacity, bool fits_int) const {
  std::vector<int64_t> words = {packets(), columns_, rank()};
  words.insert(words.end(), steps_.begin(), steps_.end());
  for (const auto& [size, strides] : axes_) {
    // Granlund and Montgomery's division by an invariant integer.
    const int shift = std::bit_width(static_cast<uint64_t>(size - 1));
    const int64_t multiplier = fits_int ? (((int64_t{1} << shift) - size) << 32) / size + 1 : 0;
    words.insert(words.end(), {size, multiplier, shift});
    words.insert(words.end(), strides.begin(), strides.end());
  }
  words.resize((capacity + 1) * (3 + steps_.size()));

  const size_t word_bytes = fits_int ? sizeof(int32_t) : sizeof(int64_t);
  std::vector<std::byte> bytes(words.size() * word_bytes);
  for (size_t i = 0; i < words.size(); ++i)
    std::memcpy(&bytes[i * word_bytes], &words[i], word_bytes);
  return bytes;
}

}  // namespace berth::cuda

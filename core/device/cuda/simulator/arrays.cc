#include "core/device/cuda/simulator/arrays.h"

#include <cstring>

#include "core/ir/reference/dispatch.h"

namespace berth::cuda::simulator {
namespace {

// Calls visit(element, position) for each element, in row-major order.
template <typename Visitor>
bool ForEach(const AddressSpace& memory, const DeviceArray& array, Visitor visit) {
  const Layout& layout = array.layout;
  int64_t extent = 1;
  for (int i = 0; i < layout.rank(); ++i) extent += (layout.shape[i] - 1) * layout.strides[i];
  std::byte* contents = memory.Contents(array.address, extent * SizeOf(layout.dtype));
  if (contents == nullptr) return false;
  const int64_t columns = layout.shape.back();
  const int64_t step = layout.strides.back();
  DispatchFloatType(layout.dtype, [&]<typename T>(T /*type*/) {
    for (int64_t row = 0; row < layout.elements() / columns; ++row) {
      T* first = reinterpret_cast<T*>(contents);
      int64_t rest = row;
      for (int i = layout.rank() - 2; i >= 0; rest /= layout.shape[i--]) {
        first += rest % layout.shape[i] * layout.strides[i];
      }
      for (int64_t i = 0; i < columns; ++i) visit(first[i * step], row * columns + i);
    }
  });
  return true;
}

}  // namespace

std::optional<std::vector<double>> DeviceArray::Read(const AddressSpace& memory, bool tf32) const {
  std::vector<double> values(layout.elements());
  const uint64_t mask = tf32 ? ~uint64_t{0} << 42 : ~uint64_t{0};
  const bool mapped = ForEach(memory, *this, [&](auto element, int64_t position) {
    values[position] = BitCast<double>(BitCast<uint64_t>(scalar::Cast<double>(element)) & mask);
  });
  return mapped ? std::optional(std::move(values)) : std::nullopt;
}

bool DeviceArray::Write(const AddressSpace& memory, const std::vector<double>& values) const {
  return ForEach(memory, *this, [&]<typename T>(T& element, int64_t position) {
    element = scalar::Cast<T>(values[position]);
  });
}

bool DeviceArray::IsAlignedTo(int64_t bytes) const {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

bool UseWorkspace(const AddressSpace& memory, const void* address, int64_t bytes) {
  std::byte* contents = memory.Contents(address, bytes);
  if (contents == nullptr || reinterpret_cast<uintptr_t>(address) % 256 != 0) return false;
  std::memset(contents, 0xff, bytes);
  return true;
}

}  // namespace berth::cuda::simulator

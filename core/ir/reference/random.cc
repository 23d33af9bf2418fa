#include <algorithm>
#include <cstring>

#include "core/ir/kernel_math/philox.h"
#include "core/ir/reference/dispatch.h"
#include "core/ir/reference/primitives.h"

namespace berth::reference {
namespace {

template <typename T>
void Fill(philox::Group<T> (*draw)(philox::Stream, unsigned long long), const KernelSpec& spec,
          void* const* operands) {
  constexpr int64_t kSize = philox::kGroupSize<T>;
  philox::Stream stream{};
  std::memcpy(&stream, operands[0], sizeof(stream));
  const int64_t count = spec.outputs[0].elements();
  for (int64_t first = 0; first < count; first += kSize) {
    std::copy_n(draw(stream, first / kSize).values, std::min(kSize, count - first),
                static_cast<T*>(operands[1]) + first);
  }
}

}  // namespace

void Run(const Random& random, const KernelSpec& spec, void* const* operands) {
  using enum Random::Distribution;
  const DType dtype = spec.outputs[0].dtype;
  if (random.distribution == kBits) {
    return SizeOf(dtype) == 4 ? Fill<uint32_t>(philox::Bits<uint32_t>, spec, operands)
                              : Fill<uint64_t>(philox::Bits<uint64_t>, spec, operands);
  }
  DispatchFloatType(dtype, [&]<typename T>(T) {
    if (random.distribution == kUniform) return Fill<T>(philox::Uniform<T>, spec, operands);
    if (random.distribution == kNormal) return Fill<T>(philox::Normal<T>, spec, operands);
    Fill<T>(philox::TruncatedNormal<T>, spec, operands);
  });
}

}  // namespace berth::reference

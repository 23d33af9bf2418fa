#include "core/device/cuda/path_cases.h"

#include <array>
#include <numeric>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "core/base/units.h"
#include "core/device/conformance/device_block.h"
#include "core/device/conformance/trial.h"

namespace berth::cuda {
namespace {

using conformance::Check;
using conformance::Dense;
using conformance::Integers;
using conformance::Permuted;
using enum DType;

// Goes around the ring of pinned slots more than once, in both directions.
absl::Status LongTransfers(Device& device) {
  std::vector<uint32_t> sent(10 * kMiB + 77);
  std::iota(sent.begin(), sent.end(), 0);
  const int64_t bytes = std::ssize(sent) * 4;
  DeviceMemory& memory = device.memory();
  return conformance::WithDeviceBlock(memory, 2 * bytes, [&](std::byte* block) {
    constexpr int64_t kHead = 1001;
    BERTH_RETURN_IF_ERROR(memory.CopyToDevice(block, sent.data(), 4 * kHead));
    BERTH_RETURN_IF_ERROR(memory.CopyToDevice(block + 4 * kHead, &sent[kHead], bytes - 4 * kHead));
    BERTH_RETURN_IF_ERROR(memory.CopyOnDevice(block + bytes, block, bytes));
    std::vector<uint32_t> received(sent.size());
    BERTH_RETURN_IF_ERROR(memory.CopyToHost(received.data(), block + bytes, bytes));
    return received == sent ? absl::OkStatus() : Internal("the bytes changed on their way");
  });
}

// Launches `spec` from `input` to `output`, and expects `expected` there.
absl::Status Expect(Device& device, const KernelSpec& spec, void* input, void* output,
                    const std::vector<int32_t>& expected) {
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, device.Prepare(spec));
  const std::array<void*, 2> operands = {input, output};
  BERTH_RETURN_IF_ERROR(kernel->Launch({operands.data()}));
  std::vector<int32_t> actual(expected.size());
  BERTH_RETURN_IF_ERROR(device.memory().CopyToHost(actual.data(), output, actual.size() * 4));
  if (actual == expected) return absl::OkStatus();
  return Internal(PrimitiveString(spec.primitive), " reads the wrong elements");
}

// Two rows that lie more than 2^31 elements apart, with no memory between them.
absl::Status WideOffsets(Device& device) {
  constexpr int64_t kDistance = 9 * kGiB;
  DeviceMemory& memory = device.memory();
  const int64_t page = memory.page_bytes();
  BERTH_ASSIGN_OR_RETURN(std::byte* const near, memory.Reserve(kDistance + page));
  const absl::Cleanup release = [&] { memory.Release(near, kDistance + page); };
  BERTH_RETURN_IF_ERROR(memory.Map(near, page));
  const absl::Cleanup unmap_near = [&] { memory.Unmap(near, page).IgnoreError(); };
  BERTH_RETURN_IF_ERROR(memory.Map(near + kDistance, page));
  const absl::Cleanup unmap_far = [&] { memory.Unmap(near + kDistance, page).IgnoreError(); };

  const std::vector<int32_t> rows = {1, 2, 3, 4, 5, 10, 20, 30, 40, 50};
  BERTH_RETURN_IF_ERROR(memory.CopyToDevice(near, rows.data(), 20));
  BERTH_RETURN_IF_ERROR(memory.CopyToDevice(near + kDistance, &rows[5], 20));
  const Expression identity = Expression::Identity(kInt32);
  const Layout apart = {kInt32, {2, 5}, {kDistance / 4, 1}};
  BERTH_RETURN_IF_ERROR(
      Expect(device, {Map{identity}, {apart}, {Dense(kInt32, {2, 5})}}, near, near + 256, rows));
  return Expect(device, {Reduce{identity}, {apart}, {Dense(kInt32, {2})}}, near, near + 256,
                {15, 150});
}

// Transposes whose last tile is cut short, and more axes than kernels usually have room for.
absl::Status TilesAndRanks(Device& device) {
  const std::pair<Shape, Dims> cases[] = {
      {{37, 53}, {1, 0}},
      {{3, 70, 17}, {0, 2, 1}},
      {{19, 5, 130}, {2, 1, 0}},
      {{2, 3, 2, 3, 2, 3, 2, 3, 18}, {8, 6, 4, 2, 0, 7, 5, 3, 1}}};
  for (const auto& [shape, order] : cases) {
    BERTH_RETURN_IF_ERROR(Check(device, {{Map{Expression::Identity(kFloat32)},
                                          {Permuted(kFloat32, shape, order)},
                                          {Dense(kFloat32, shape)}},
                                         {Integers(-9999, 9999)}}));
  }
  return absl::OkStatus();
}

// Enough rows to fill the largest cards, along the fast axis and across it.
absl::Status ManyRows(Device& device) {
  for (const Layout& input : {Dense(kFloat32, {10000, 300}), Dense(kFloat32, {300000, 3}),
                              Permuted(kFloat32, {300000, 5}, {1, 0})}) {
    BERTH_RETURN_IF_ERROR(Check(
        device,
        {{Reduce{Expression::Identity(kFloat32)}, {input}, {Dense(kFloat32, {input.shape[0]})}},
         {Integers(-9, 9)}}));
  }
  return absl::OkStatus();
}

absl::Status UnusualProducts(Device& device) {
  const std::array<Layout, 3> cases[] = {
      // A batch beyond the library's, and two long batch axes that cannot be joined.
      {Dense(kFloat32, {70000, 1, 2}), Dense(kFloat32, {70000, 2, 2}),
       Dense(kFloat32, {70000, 1, 2})},
      {Permuted(kFloat32, {20, 21, 3, 4}, {1, 0, 2, 3}), Dense(kFloat32, {20, 21, 4, 5}),
       Dense(kFloat32, {20, 21, 3, 5})},
      // Enough work for a second kernel, which takes aligned operands only.
      {Dense(kFloat16, {128, 64}), Dense(kFloat16, {64, 128}), Dense(kFloat16, {128, 128})},
      {Dense(kBfloat16, {128, 64}), Dense(kBfloat16, {64, 128}), Dense(kBfloat16, {128, 128})}};
  for (const auto& [a, b, c] : cases) {
    BERTH_RETURN_IF_ERROR(
        Check(device, {{MatMul{}, {a, b}, {c}}, {Integers(-1, 1), Integers(-1, 1)}}));
  }
  return absl::OkStatus();
}

// A convolution and both of its gradients.
absl::Status CheckConvolution(Device& device, Convolution convolution, const Shape& x,
                              const Shape& w, const Shape& y) {
  using enum Convolution::Kind;
  for (const auto& [kind, a, b, result] :
       {std::tuple{kForward, x, w, y}, {kInputGradient, y, w, x}, {kFilterGradient, x, y, w}}) {
    convolution.kind = kind;
    const KernelSpec spec = {
        convolution, {Dense(kFloat32, a), Dense(kFloat32, b)}, {Dense(kFloat32, result)}};
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {Integers(-3, 3), Integers(-3, 3)}}));
  }
  return absl::OkStatus();
}

// Windows of 3 over 9 cells along one axis, beside an axis that needs no copy.
absl::Status UnevenPadding(Device& device) {
  struct Case {
    int64_t stride, padding_before, outputs;
  };
  // Even; more after; more before; cells that no window sees, with padding before and without;
  // windows that see only padding.
  constexpr Case kCases[] = {{1, 1, 9}, {2, 0, 5}, {1, 2, 9}, {1, 0, 4}, {2, 2, 3}, {1, 7, 2}};
  for (const auto& [stride, padding, outputs] : kCases) {
    const Window window = {{3, 3}, {stride, 1}, {1, 1}, {padding, 1}};
    BERTH_RETURN_IF_ERROR(CheckConvolution(device, {.window = window}, {2, 9, 4, 3}, {3, 3, 3, 5},
                                           {2, outputs, 4, 5}));
  }
  return absl::OkStatus();
}

// cuDNN does not get this, since most of its input is padding. Its patches take two batches, the
// first of which ends inside the second image.
absl::Status ManyPatches(Device& device) {
  const Window window = {{2100}, {2}, {1}, {2099}};
  return CheckConvolution(device, {.window = window, .groups = 2}, {2, 3, 2}, {2100, 1, 2},
                          {2, 1100, 2});
}

}  // namespace

std::vector<ConformanceCase> AllCases() {
  std::vector<ConformanceCase> cases = ConformanceCases();
  cases.insert(cases.end(), {{"LongTransfers", LongTransfers},
                             {"WideOffsets", WideOffsets},
                             {"TilesAndRanks", TilesAndRanks},
                             {"ManyRows", ManyRows},
                             {"UnusualProducts", UnusualProducts},
                             {"UnevenPadding", UnevenPadding},
                             {"ManyPatches", ManyPatches}});
  return cases;
}

}  // namespace berth::cuda

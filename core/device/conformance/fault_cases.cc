// CheckRange, and what a pending fault does to later launches.

#include <algorithm>

#include "core/device/conformance/cases.h"
#include "core/device/conformance/device_block.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum DType;

// Each operand and the workspace have a part of the block of this size.
constexpr int64_t kPartBytes = 1 << 20;

// Launches kernels over the parts of a block, without waiting between them.
class Bench {
 public:
  static constexpr int64_t kBytes = 64 * kPartBytes;

  Bench(Device& device, std::byte* block) : device_(device), block_(block) {}

  template <typename T>
  absl::Status Write(int part, const std::vector<T>& values) {
    return device_.memory().CopyToDevice(Part(part), values.data(), values.size() * sizeof(T));
  }

  absl::Status Launch(const KernelSpec& spec, const std::vector<int>& parts, int64_t tag = 0) {
    BERTH_ASSIGN_OR_RETURN(kernels_.emplace_back(), device_.Prepare(spec));
    if (kernels_.back()->workspace_bytes() > kBytes - kWorkspacePart * kPartBytes) {
      return Internal("a tiny kernel asks for a huge workspace");
    }
    std::vector<void*> operands;
    operands.reserve(parts.size());
    for (const int part : parts) operands.push_back(Part(part));
    return kernels_.back()->Launch({operands.data(), Part(kWorkspacePart), tag});
  }

  absl::Status ExpectFault(const std::optional<Fault>& expected) {
    BERTH_ASSIGN_OR_RETURN(const std::optional<Fault> actual, device_.Synchronize());
    if (Describe(actual) == Describe(expected)) return absl::OkStatus();
    return Internal("the device reports ", Describe(actual), ", not ", Describe(expected));
  }

  absl::Status ExpectValue(int part, float expected, const Primitive& writer) {
    float actual = 0;
    BERTH_RETURN_IF_ERROR(device_.memory().CopyToHost(&actual, Part(part), sizeof(actual)));
    if (actual == expected) return absl::OkStatus();
    return Internal(PrimitiveString(writer), " left ", actual, ", not ", expected);
  }

 private:
  static constexpr int kWorkspacePart = 4;

  static std::string Describe(const std::optional<Fault>& fault) {
    if (!fault) return "no fault";
    return absl::StrCat("value ", fault->value, " at ", fault->position, " in launch ", fault->tag);
  }

  std::byte* Part(int part) const { return block_ + part * kPartBytes; }

  Device& device_;
  std::byte* block_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
};

template <typename Index>
absl::Status CheckReports(Bench& bench) {
  constexpr int64_t kCount = 100000;
  const KernelSpec spec{CheckRange{-2, 10}, {Dense(kDTypeOf<Index>, {kCount})}, {}};
  std::vector<Index> indices(kCount, -2);
  indices.back() = 9;
  BERTH_RETURN_IF_ERROR(bench.Write(0, indices));
  std::fill(indices.begin() + 70001, indices.end(), 10);
  BERTH_RETURN_IF_ERROR(bench.Write(1, indices));
  indices[5] = -3;
  BERTH_RETURN_IF_ERROR(bench.Write(2, indices));

  BERTH_RETURN_IF_ERROR(bench.Launch(spec, {0}, 1));
  BERTH_RETURN_IF_ERROR(bench.ExpectFault(std::nullopt));

  // The earliest launch wins, although the later one fails at a lower position.
  BERTH_RETURN_IF_ERROR(bench.Launch(spec, {1}, 2));
  BERTH_RETURN_IF_ERROR(bench.Launch(spec, {2}, 3));
  BERTH_RETURN_IF_ERROR(bench.ExpectFault(Fault{2, 70001, 10}));
  BERTH_RETURN_IF_ERROR(bench.ExpectFault(std::nullopt));

  BERTH_RETURN_IF_ERROR(bench.Launch(spec, {2}, 4));
  return bench.ExpectFault(Fault{4, 5, -3});
}

absl::Status Reports(Device& device) {
  return WithDeviceBlock(device.memory(), Bench::kBytes, [&](std::byte* block) {
    Bench bench(device, block);
    BERTH_RETURN_IF_ERROR(CheckReports<int32_t>(bench));
    return CheckReports<int64_t>(bench);
  });
}

enum Part : int { kIndices, kThree, kVariable };

// A launch that turns the variable from 1 into `result`.
struct Update {
  KernelSpec spec;
  std::vector<int> parts;
  float result;
};

absl::Status CheckUpdate(Bench& bench, const Update& update) {
  BERTH_RETURN_IF_ERROR(bench.Write<int32_t>(kIndices, {0}));
  BERTH_RETURN_IF_ERROR(bench.Write<float>(kThree, {3}));
  BERTH_RETURN_IF_ERROR(bench.Write<float>(kVariable, {1}));
  BERTH_RETURN_IF_ERROR(bench.Launch({CheckRange{1, 2}, {Dense(kInt32, {1})}, {}}, {kIndices}, 7));
  BERTH_RETURN_IF_ERROR(bench.Launch(update.spec, update.parts));
  BERTH_RETURN_IF_ERROR(bench.ExpectFault(Fault{7, 0, 0}));
  BERTH_RETURN_IF_ERROR(bench.ExpectValue(kVariable, 1, update.spec.primitive));

  BERTH_RETURN_IF_ERROR(bench.Launch(update.spec, update.parts));
  BERTH_RETURN_IF_ERROR(bench.ExpectFault(std::nullopt));
  return bench.ExpectValue(kVariable, update.result, update.spec.primitive);
}

absl::Status WritesNothing(Device& device) {
  ExpressionBuilder negate;
  negate.Output(negate.Apply(ScalarOp::kNeg, negate.Input(kFloat32)));
  const Layout one = Dense(kFloat32, {1, 1});
  const Layout index = Dense(kInt32, {1});
  const Update updates[] = {
      {{Map{Expression::Identity(kFloat32)}, {one}, {one}}, {kThree, kVariable}, 3},
      {{Map{negate.expression()}, {one}, {one}}, {kThree, kVariable}, -3},
      {{Scatter{Combiner::kReplace}, {index, one}, {one}}, {kIndices, kThree, kVariable}, 3},
      {{Scatter{Combiner::kSum}, {index, one}, {one}}, {kIndices, kThree, kVariable}, 4}};
  return WithDeviceBlock(device.memory(), Bench::kBytes, [&](std::byte* block) {
    Bench bench(device, block);
    for (const Update& update : updates) BERTH_RETURN_IF_ERROR(CheckUpdate(bench, update));
    return absl::OkStatus();
  });
}

}  // namespace

std::vector<ConformanceCase> FaultCases() {
  return {{"FaultReports", Reports}, {"FaultWritesNothing", WritesNothing}};
}

}  // namespace berth::conformance

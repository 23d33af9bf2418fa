#include "core/device/conformance/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/str_format.h"
#include "core/device/conformance/device_block.h"
#include "core/ir/reference/reference.h"
#include "core/ir/reference/scalar_function.h"

namespace berth::conformance {
namespace {

constexpr int64_t kGuardBytes = 256;

// All ones are NaN in every float type, so a read of guard bytes spoils a result.
constexpr std::byte kGuard{0xff};

using Image = std::vector<std::byte>;

// Where the operands and the workspace lie in one block.
struct Arrangement {
  std::vector<Layout> layouts;
  std::vector<int64_t> origins;  // Of each operand's first element.
  int64_t workspace = 0;
  Image image;  // The block before the launch.
};

// Calls `visit` with the byte offset of each element from the first, in row-major order.
void ForEachOffset(const Layout& layout, absl::FunctionRef<void(int64_t)> visit, int axis = 0,
                   int64_t offset = 0) {
  if (axis == layout.rank()) return visit(offset * SizeOf(layout.dtype));
  for (int64_t i = 0; i < layout.shape[axis]; ++i) {
    ForEachOffset(layout, visit, axis + 1, offset + i * layout.strides[axis]);
  }
}

// Appends guard bytes up to an aligned offset, then `bytes` more. Returns that offset.
int64_t Extend(Image& image, int64_t bytes) {
  const int64_t start = (std::ssize(image) / kGuardBytes + 2) * kGuardBytes;
  image.resize(start + bytes, kGuard);
  return start;
}

// Appends an operand, `shift` elements past an aligned offset. Returns its origin.
int64_t Append(Image& image, const Layout& layout, const Fill* fill, uint64_t seed, int64_t shift) {
  const int bytes = SizeOf(layout.dtype);
  int64_t below = 0;
  int64_t above = 0;
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis];
    (reach < 0 ? below : above) += std::abs(reach);
  }
  const int64_t lowest = Extend(image, (shift + below + above + 1) * bytes) + shift * bytes;
  for (int64_t i = 0; fill != nullptr && i <= below + above; ++i) {
    StoreWord((*fill)(layout.dtype, seed, i), &image[lowest + i * bytes], bytes);
  }
  return lowest + below * bytes;
}

Arrangement Arrange(const Trial& trial, int64_t workspace_bytes, bool aligned) {
  Arrangement block;
  block.layouts = trial.spec.inputs;
  for (const Layout& output : trial.spec.outputs) block.layouts.push_back(output);
  for (size_t i = 0; i < block.layouts.size(); ++i) {
    const Fill* const fill = i < trial.fills.size() ? &trial.fills[i] : nullptr;
    block.origins.push_back(
        Append(block.image, block.layouts[i], fill, i, aligned ? 0 : 1 + i % 3));
  }
  for (const auto& [output, input] : trial.in_place) {
    block.origins[trial.spec.inputs.size() + output] = block.origins[input];
  }
  block.workspace = Extend(block.image, workspace_bytes);
  Extend(block.image, 0);
  return block;
}

std::vector<void*> Addresses(const Arrangement& block, std::byte* base) {
  std::vector<void*> addresses;
  addresses.reserve(block.origins.size());
  for (const int64_t origin : block.origins) addresses.push_back(base + origin);
  return addresses;
}

// The block after the launch, with its workspace as it was before.
absl::StatusOr<Image> Launch(Device& device, Kernel& kernel, uint32_t host_inputs,
                             const Arrangement& block) {
  Image image = block.image;
  const int64_t bytes = std::ssize(image);
  BERTH_RETURN_IF_ERROR(WithDeviceBlock(device.memory(), bytes, [&](std::byte* base) {
    BERTH_RETURN_IF_ERROR(device.memory().CopyToDevice(base, image.data(), bytes));
    std::vector<void*> operands = Addresses(block, base);
    for (size_t i = 0; i < operands.size(); ++i) {
      if ((host_inputs >> i & 1) != 0) operands[i] = &image[block.origins[i]];
    }
    BERTH_RETURN_IF_ERROR(kernel.Launch({operands.data(), base + block.workspace}));
    std::ranges::fill(image, kGuard);  // Host inputs must have been read by now.
    BERTH_ASSIGN_OR_RETURN(const std::optional<Fault> fault, device.Synchronize());
    if (fault) return Internal("the launch reported a fault");
    return device.memory().CopyToHost(image.data(), base, bytes);
  }));
  std::fill_n(&image[block.workspace], kernel.workspace_bytes(), kGuard);
  return image;
}

double ToDouble(uint64_t word, DType dtype) {
  return FromWord<double>(CastWord(word, dtype, DType::kFloat64));
}

bool Matches(uint64_t actual_word, uint64_t expected_word, DType dtype, Tolerance tolerance) {
  if (actual_word == expected_word) return true;
  if (!IsFloat(dtype)) return false;
  const double actual = ToDouble(actual_word, dtype);
  const double expected = ToDouble(expected_word, dtype);
  if (!std::isfinite(expected)) return std::isnan(expected) && std::isnan(actual);
  if (actual == expected) return !tolerance.signed_zeros;
  const bool wide = dtype == DType::kFloat64;
  const double least =
      wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  if (std::abs(expected) < least && std::abs(actual) < least) return true;
  double relative = tolerance.epsilons * (wide ? 0x1p-52 : 0x1p-23);
  if (IsHalf(dtype) && relative > 0) relative = dtype == DType::kFloat16 ? 0x1p-10 : 0x1p-7;
  return std::abs(actual - expected) <= relative * (std::abs(expected) + tolerance.magnitude);
}

std::string Describe(uint64_t word, DType dtype) {
  return absl::StrFormat("%.17g (0x%x)", ToDouble(word, dtype), word);
}

// Compares the block with the reference's, and returns the elements of all outputs.
absl::StatusOr<std::vector<uint64_t>> Compare(const Trial& trial, const Arrangement& block,
                                              Image actual) {
  Image expected = block.image;
  RunReference(trial.spec, Addresses(block, expected.data()).data());
  std::vector<uint64_t> words;
  absl::Status status;
  for (size_t output = 0; output < trial.spec.outputs.size(); ++output) {
    const Layout& layout = trial.spec.outputs[output];
    const int64_t origin = block.origins[trial.spec.inputs.size() + output];
    const int bytes = SizeOf(layout.dtype);
    const size_t first = words.size();
    ForEachOffset(layout, [&](int64_t offset) {
      const uint64_t got = LoadWord(&actual[origin + offset], bytes);
      const uint64_t wanted = LoadWord(&expected[origin + offset], bytes);
      if (status.ok() && !Matches(got, wanted, layout.dtype, trial.tolerance)) {
        status = Internal("element ", words.size() - first, " of output ", output, " is ",
                          Describe(got, layout.dtype), ", not ", Describe(wanted, layout.dtype));
      }
      words.push_back(got);
      StoreWord(wanted, &actual[origin + offset], bytes);
    });
  }
  BERTH_RETURN_IF_ERROR(status);
  if (actual != expected) return Internal("bytes outside the outputs were written");
  return words;
}

absl::Status CheckBothAlignments(Device& device, const Trial& trial) {
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, device.Prepare(trial.spec));
  std::vector<uint64_t> results[2];
  for (const bool aligned : {true, false}) {
    const Arrangement block = Arrange(trial, kernel->workspace_bytes(), aligned);
    BERTH_ASSIGN_OR_RETURN(Image image, Launch(device, *kernel, trial.spec.host_inputs, block));
    BERTH_ASSIGN_OR_RETURN(results[aligned ? 0 : 1], Compare(trial, block, std::move(image)));
  }
  if (results[0] != results[1]) return Internal("two runs on equal operands gave different bits");
  return absl::OkStatus();
}

}  // namespace

absl::Status Check(Device& device, const Trial& trial) {
  const absl::Status status = CheckBothAlignments(device, trial);
  if (status.ok()) return absl::OkStatus();
  return MakeError(status.code(), status.message(), ", in ", SpecString(trial.spec));
}

}  // namespace berth::conformance

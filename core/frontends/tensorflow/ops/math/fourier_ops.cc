// Discrete Fourier transforms, which the host computes one axis at a time.

#include <algorithm>
#include <bit>
#include <complex>
#include <numbers>
#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/ir/builder/complex.h"
#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"
#include "eigen3/unsupported/Eigen/FFT"

namespace berth {
namespace {

using Signal = std::vector<std::complex<double>>;

constexpr int64_t kLongestTransform = 1 << 24;

// Eigen's time grows with the square of a length's prime factors.
bool HasSmallFactors(int64_t length) {
  for (int64_t factor = 2; factor < 64; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// The forward transform of one length. An awkward one is a convolution with a chirp (Bluestein).
class FourierTransform {
 public:
  explicit FourierTransform(int64_t length) {
    if (HasSmallFactors(length)) return;
    Signal filter(std::bit_ceil<uint64_t>(2 * length));
    for (int64_t k = 0; k < length; ++k) {
      const double turn = static_cast<double>(k * k % (2 * length)) / static_cast<double>(length);
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * turn));
      filter[k] = filter[(filter.size() - k) % filter.size()] = std::conj(chirp_[k]);
    }
    fft_.fwd(response_, filter);
  }

  void Apply(Signal& line) {
    if (chirp_.empty()) {
      fft_.fwd(spare_, line);
      return line.swap(spare_);
    }
    std::ranges::transform(line, chirp_, line.begin(), std::multiplies());
    line.resize(response_.size());
    fft_.fwd(spare_, line);
    std::ranges::transform(spare_, response_, spare_.begin(), std::multiplies());
    fft_.inv(line, spare_);
    line.resize(chirp_.size());
    std::ranges::transform(line, chirp_, line.begin(), std::multiplies());
  }

 private:
  Eigen::FFT<double> fft_;
  Signal chirp_;
  Signal response_;
  Signal spare_;
};

template <typename T>
absl::StatusOr<HostTensors> TransformRows(TensorSpan in) {
  const int64_t length = in[0].shape().back();
  HostCharge charge("a Fourier transform", "Use a shorter one.");
  BERTH_RETURN_IF_ERROR(charge.Add(length * (HasSmallFactors(length) ? 64 : 400)));
  BERTH_ASSIGN_OR_RETURN(const HostTensor spectra,
                         HostTensor::Allocate(in[0].dtype(), in[0].shape()));
  FourierTransform transform(length);
  Signal line;
  for (int64_t at = 0; at < spectra.elements(); at += length) {
    const auto row = in[0].values<std::complex<T>>().subspan(at, length);
    line.assign(row.begin(), row.end());
    transform.Apply(line);
    std::ranges::transform(line, spectra.values<std::complex<T>>().begin() + at,
                           [](std::complex<double> z) { return std::complex<T>(z); });
  }
  return HostTensors{spectra};
}

Value TransformAxis(const Value& z, int64_t axis, bool is_inverse) {
  Builder& builder = z.builder();
  const int64_t length = z.dim(axis);
  if (!builder.status().ok() || z.elements() == 0 || length == 1) return z;
  if (length > kLongestTransform) {
    return builder.Fail(
        ResourceExhausted("a Fourier transform may have a length of ", kLongestTransform));
  }
  if (is_inverse) {
    const Value sums = ToParts(Conjugate(TransformAxis(Conjugate(z), axis, false)));
    return FromParts(sums / length);
  }
  const Value rows = MoveAxis(z, axis, z.rank() - 1);
  const auto transform =
      z.dtype() == DType::kComplex64 ? TransformRows<float> : TransformRows<double>;
  return MoveAxis(builder.Compute("Fourier transform", {rows},
                                  {Type::Tensor(z.dtype(), rows.shape())}, transform)[0],
                  z.rank() - 1, axis);
}

absl::StatusOr<Value> SignalInput(OpContext& op, int axes, bool is_complex) {
  const Value x = op.input(0);
  BERTH_REQUIRE(x.rank() >= axes, "Input must have rank of at least ", axes,
                " but got: ", ShapeString(x.shape()));
  BERTH_REQUIRE(IsComplex(x.dtype()) == is_complex, "the input cannot be ", x.Describe());
  return is_complex ? x : MakeComplex(x, ImaginaryPart(x));
}

// Cuts the last axes of `z` to input 1, of which the last counts half if `is_halved`. Gives
// input 1.
absl::StatusOr<Dims> CutToLengths(OpContext& op, int axes, bool is_halved, Value& z) {
  BERTH_ASSIGN_OR_RETURN(const Dims lengths, op.KnownIntegers(1));
  BERTH_REQUIRE(op.input(1).shape() == Shape{axes}, "fft_length must have shape [", axes, "]");
  for (int i = 0; i < axes; ++i) {
    const int64_t axis = z.rank() - axes + i;
    BERTH_REQUIRE(lengths[i] >= 0, "fft_length[", i, "] must >= 0, but got: ", lengths[i]);
    const int64_t wanted =
        is_halved && i == axes - 1 && lengths[i] > 0 ? lengths[i] / 2 + 1 : lengths[i];
    BERTH_REQUIRE(z.dim(axis) == 0 || z.dim(axis) >= wanted, "Input dimension ", axis,
                  " must have length of at least ", wanted, " but got: ", z.dim(axis));
    Shape shape = z.shape();
    shape[axis] = wanted;
    z = z.elements() == 0 ? z.builder().Zeros(z.dtype(), shape) : Narrow(z, axis, 0, wanted);
  }
  return lengths;
}

absl::Status ComplexTransform(int axes, bool is_inverse, OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Value z, SignalInput(op, axes, true));
  for (int axis = z.rank() - axes; axis < z.rank(); ++axis) z = TransformAxis(z, axis, is_inverse);
  return op.Return(z);
}

absl::Status RealTransform(int axes, OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Value z, SignalInput(op, axes, false));
  BERTH_ASSIGN_OR_RETURN(const Dims lengths, CutToLengths(op, axes, false, z));
  const int last = z.rank() - 1;
  z = Narrow(TransformAxis(z, last, false), last, 0,
             std::min(lengths.back(), lengths.back() / 2 + 1));
  for (int axis = last + 1 - axes; axis < last; ++axis) z = TransformAxis(z, axis, false);
  return op.Return(z);
}

absl::Status InverseRealTransform(int axes, OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(Value z, SignalInput(op, axes, true));
  BERTH_ASSIGN_OR_RETURN(const Dims lengths, CutToLengths(op, axes, true, z));
  const int last = z.rank() - 1;
  for (int axis = last + 1 - axes; axis < last; ++axis) z = TransformAxis(z, axis, true);
  const int64_t mirrored = lengths.back() - z.dim(last);
  z = Concat({z, Conjugate(Narrow(z, last, mirrored, mirrored, -1))}, last);
  return op.Return(RealPart(TransformAxis(z, last, true)));
}

}  // namespace

void AddFourierOps(OpTable& ops) {
  for (const int axes : {1, 2, 3}) {
    const std::string name = axes == 1 ? "FFT" : absl::StrCat("FFT", axes, "D");
    ops.Add(name, 1, std::bind_front(ComplexTransform, axes, false));
    ops.Add("I" + name, 1, std::bind_front(ComplexTransform, axes, true));
    ops.Add("R" + name, 2, std::bind_front(RealTransform, axes));
    ops.Add("IR" + name, 2, std::bind_front(InverseRealTransform, axes));
  }
}

}  // namespace berth

#include "core/frontends/tensorflow/ops/audio/spectra.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <eigen3/unsupported/Eigen/FFT>
#include <numbers>
#include <vector>

#include "core/base/status.h"

namespace berth {
namespace {

using Complex = std::complex<double>;
using std::numbers::pi;

int64_t PaddedLength(int64_t window) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(window)));
}

double Mels(double hertz) { return 1127 * std::log1p(hertz / 700); }

}  // namespace

Shape Framing::SpectrogramShape(const Shape& audio) const {
  const int64_t frames = audio[0] < window ? 0 : 1 + (audio[0] - window) / stride;
  return {audio[1], frames, 1 + PaddedLength(window) / 2};
}

absl::StatusOr<HostTensor> PowerSpectrogram(const HostTensor& audio, const Framing& framing,
                                            StepServices& step) {
  const Shape shape = framing.SpectrogramShape(audio.shape());
  BERTH_ASSIGN_OR_RETURN(HostTensor powers, HostTensor::Allocate(DType::kFloat32, shape));
  Eigen::FFT<double> fourier({}, Eigen::FFT<double>::HalfSpectrum);
  std::vector<double> frame(PaddedLength(framing.window));
  std::vector<Complex> spectrum;
  std::vector<double> hann(framing.window);
  for (int64_t i = 0; i < framing.window; ++i) {
    hann[i] =
        0.5 - 0.5 * std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(framing.window));
  }
  const absl::Span<const float> samples = audio.values<float>();
  float* out = powers.values<float>().data();
  for (int64_t index = 0; index < shape[0] * shape[1]; ++index) {
    BERTH_RETURN_IF_ERROR(step.CheckCancelled());
    const int64_t channel = index / shape[1];
    const int64_t first = index % shape[1] * framing.stride;
    for (int64_t i = 0; i < framing.window; ++i) {
      frame[i] = samples[(first + i) * shape[0] + channel] * hann[i];
    }
    fourier.fwd(spectrum, frame);
    for (int64_t bin = 0; bin < shape[2]; ++bin)
      *out++ = static_cast<float>(std::norm(spectrum[bin]));
  }
  return powers;
}

HostTensor MelBank::Weights(double sample_rate) const {
  const double hertz_per_bin = 0.5 * sample_rate / static_cast<double>(bins - 1);
  const double spacing = (Mels(highest) - Mels(lowest)) / static_cast<double>(bands + 1);
  HostTensor weights(DType::kFloat32, {bins, bands});
  for (int64_t bin = 0; bin < bins; ++bin) {
    // TensorFlow leaves out the bins up to the one that is nearest to the lowest frequency.
    const auto at = static_cast<double>(bin);
    if (at < std::floor(1.5 + lowest / hertz_per_bin) || at > highest / hertz_per_bin) continue;
    const double place = (Mels(at * hertz_per_bin) - Mels(lowest)) / spacing - 1;
    for (int64_t band = 0; band < bands; ++band) {
      weights.SetDouble(bin * bands + band,
                        std::max(0.0, 1 - std::abs(place - static_cast<double>(band))));
    }
  }
  return weights;
}

HostTensor CosineBasis(int64_t size, int64_t count) {
  const auto n = static_cast<double>(size);
  HostTensor basis(DType::kFloat32, {size, count});
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t k = 0; k < count; ++k) {
      const double angle = pi / n * static_cast<double>(k) * (static_cast<double>(i) + 0.5);
      basis.SetDouble(i * count + k, std::sqrt(2 / n) * std::cos(angle));
    }
  }
  return basis;
}

}  // namespace berth

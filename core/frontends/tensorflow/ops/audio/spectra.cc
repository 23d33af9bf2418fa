#include "core/frontends/tensorflow/ops/audio/spectra.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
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

// Cooley and Tukey's transform, in place. `roots` is the first half of the roots of unity.
void Transform(std::vector<Complex>& x, const std::vector<Complex>& roots) {
  const size_t n = x.size();
  for (size_t i = 1, reversed = 0; i < n; ++i) {
    size_t bit = n / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed ^= bit;
    if (i < reversed) std::swap(x[i], x[reversed]);
  }
  for (size_t half = 1; half < n; half *= 2) {
    const size_t spacing = n / 2 / half;
    for (size_t start = 0; start < n; start += 2 * half) {
      for (size_t k = 0; k < half; ++k) {
        const Complex odd = x[start + half + k] * roots[k * spacing];
        x[start + half + k] = x[start + k] - odd;
        x[start + k] += odd;
      }
    }
  }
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
  std::vector<Complex> frame(PaddedLength(framing.window));
  const auto turn = [](int64_t part, int64_t whole) {
    return 2 * pi * static_cast<double>(part) / static_cast<double>(whole);
  };
  std::vector<Complex> roots(frame.size() / 2);
  for (int64_t k = 0; k < std::ssize(roots); ++k) {
    roots[k] = std::polar(1.0, -turn(k, std::ssize(frame)));
  }
  std::vector<double> hann(framing.window);
  for (int64_t i = 0; i < framing.window; ++i) {
    hann[i] = 0.5 - 0.5 * std::cos(turn(i, framing.window));
  }
  const absl::Span<const float> samples = audio.values<float>();
  float* out = powers.values<float>().data();
  for (int64_t index = 0; index < shape[0] * shape[1]; ++index) {
    BERTH_RETURN_IF_ERROR(step.CheckCancelled());
    const int64_t channel = index / shape[1];
    const int64_t first = index % shape[1] * framing.stride;
    std::ranges::fill(frame, 0);
    for (int64_t i = 0; i < framing.window; ++i) {
      frame[i] = samples[(first + i) * shape[0] + channel] * hann[i];
    }
    Transform(frame, roots);
    for (int64_t bin = 0; bin < shape[2]; ++bin) *out++ = static_cast<float>(std::norm(frame[bin]));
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

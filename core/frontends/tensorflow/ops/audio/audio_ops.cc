#include "core/frontends/tensorflow/ops/audio/audio_ops.h"

#include <algorithm>
#include <cmath>

#include "core/frontends/tensorflow/ops/audio/spectra.h"
#include "core/frontends/tensorflow/ops/codecs/byte_reader.h"
#include "core/frontends/tensorflow/ops/codecs/media.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/ir/builder/algebra.h"
#include "core/ir/builder/elementwise.h"

namespace berth {
namespace {

constexpr int64_t kMaxWindow = int64_t{1} << 16;
constexpr int64_t kMaxBands = 512;
constexpr int64_t kMaxSamples = int64_t{1} << 29;

struct Wav {
  int64_t channels = 0;
  int64_t sample_rate = 0;
  std::string_view data;
};

absl::StatusOr<Wav> ParseWav(std::string_view file) {
  ByteReader chunks(file);
  BERTH_REQUIRE(chunks.Take(12).ends_with("WAVE") && file.starts_with("RIFF"),
                "Header mismatch: a WAV file cannot start with ", Quoted(file.substr(0, 12)));
  Wav wav;
  while (true) {
    const std::string_view name = chunks.Take(4);
    const int64_t size = chunks.Number(4);
    wav.data = chunks.Take(size);
    BERTH_REQUIRE(chunks.ok(), "Data too short: the WAV file ends before its samples do");
    if (name == "data") break;
    chunks.Take(size % 2);
    if (name != "fmt ") continue;
    ByteReader format(wav.data);
    const int64_t encoding = format.Number(2);
    wav.channels = format.Number(2);
    wav.sample_rate = format.Number(4);
    format.Take(6);
    const int64_t bits = format.Number(2);
    BERTH_REQUIRE(encoding == 1 && bits == 16, "Can only read 16-bit PCM WAV files, but this has ",
                  bits, " bits in format ", encoding);
  }
  BERTH_REQUIRE(wav.channels > 0, "the WAV file states no channels before its samples");
  return wav;
}

// A size of -1 is the file's own. More samples are zeros, and more channels repeat the last.
absl::StatusOr<HostTensors> DecodeWav(std::string_view file, Shape shape) {
  BERTH_ASSIGN_OR_RETURN(const Wav wav, ParseWav(file));
  const int64_t length = std::ssize(wav.data) / 2 / wav.channels;
  if (shape[0] == -1) shape[0] = length;
  if (shape[1] == -1) shape[1] = wav.channels;
  BERTH_REQUIRE(NumElements(shape) <= kMaxSamples, "audio of shape ", ShapeString(shape),
                " is over the limit of ", kMaxSamples, " samples");
  const HostTensor audio(DType::kFloat32, shape);
  float* out = audio.values<float>().data();
  for (int64_t i = 0; i < std::min(length, shape[0]); ++i) {
    for (int64_t channel = 0; channel < shape[1]; ++channel) {
      const int64_t at = i * wav.channels + std::min(channel, wav.channels - 1);
      const auto level = static_cast<int16_t>(ByteReader(wav.data.substr(2 * at)).Number(2));
      *out++ = static_cast<float>(level) / 32768;
    }
  }
  return HostTensors{audio, HostTensor::Scalar(static_cast<int32_t>(wav.sample_rate))};
}

absl::Status DecodeWavOp(OpContext& op) {
  const Shape shape = {op.Int("desired_samples", -1), op.Int("desired_channels", -1)};
  BERTH_REQUIRE(
      shape[0] >= -1 && shape[0] <= kMaxSamples && shape[1] >= -1 && shape[1] <= UINT16_MAX,
      "desired_samples must be -1 to ", kMaxSamples, " and desired_channels -1 to 65535, ",
      "but they are ", shape[0], " and ", shape[1]);
  return ReturnComputed(op, {ScalarInput(op, 0, DType::kString)},
                        {Type::Declared(DType::kFloat32, {shape}), Type::Tensor(DType::kInt32, {})},
                        [shape](TensorSpan in) { return DecodeWav(TextOf(in[0]), shape); });
}

absl::Status EncodeWavOp(OpContext& op) {
  const auto encode = [](TensorSpan in) -> absl::StatusOr<HostTensors> {
    BERTH_ASSIGN_OR_RETURN(std::string file,
                           EncodeWav(in[0].values<float>(), in[0].shape()[1], in[1].DoubleAt(0)));
    return HostTensors{StringScalar(std::move(file))};
  };
  return ReturnComputed(op,
                        {TypedInput(op, 0, DType::kFloat32, 2), ScalarInput(op, 1, DType::kInt32)},
                        {Type::Tensor(DType::kString, {})}, encode);
}

absl::Status Spectrogram(OpContext& op) {
  const Value audio = TypedInput(op, 0, DType::kFloat32, 2);
  const Framing framing = {op.Int("window_size"), op.Int("stride")};
  BERTH_RETURN_IF_ERROR(op.builder().status());
  BERTH_REQUIRE(framing.window >= 2 && framing.window <= kMaxWindow && framing.stride >= 1,
                "window_size must be 2 to ", kMaxWindow, " and stride positive, but they are ",
                framing.window, " and ", framing.stride);
  const Shape shape = framing.SpectrogramShape(audio.shape());
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  const auto run = [framing](HostCall& call) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(call.results[0], PowerSpectrogram(call.tensor(0), framing, call.step));
    return absl::OkStatus();
  };
  const Value powers = op.builder().Emit({"spectrogram", run, /*pure=*/true}, {audio},
                                         {Type::Tensor(DType::kFloat32, shape)})[0];
  return op.Return(op.Bool("magnitude_squared", false) ? powers : Sqrt(powers));
}

absl::Status Mfcc(OpContext& op) {
  const Value powers = TypedInput(op, 0, DType::kFloat32, 3);
  const Value rate = ScalarInput(op, 1, DType::kInt32);
  const MelBank bank = {powers.dim(2), op.Int("filterbank_channel_count", 40),
                        op.Float("lower_frequency_limit", 20),
                        op.Float("upper_frequency_limit", 4000)};
  const int64_t count = op.Int("dct_coefficient_count", 13);
  BERTH_RETURN_IF_ERROR(op.builder().status());
  BERTH_REQUIRE(bank.bins >= 2 && bank.bins <= kMaxWindow, "a spectrogram must have 2 to ",
                kMaxWindow, " bins, but is ", powers.Describe());
  BERTH_REQUIRE(count >= 1 && count <= bank.bands && bank.bands <= kMaxBands,
                "1 <= dct_coefficient_count <= filterbank_channel_count <= ", kMaxBands,
                " must hold, but they are ", count, " and ", bank.bands);
  BERTH_REQUIRE(bank.lowest >= 0 && bank.lowest < bank.highest && std::isfinite(bank.highest),
                "the frequency limits must rise from 0 or more, but are ", bank.lowest, " and ",
                bank.highest);
  const Value weights = op.builder().Compute(
      "mel weights", {rate}, {Type::Tensor(DType::kFloat32, {bank.bins, bank.bands})},
      [bank](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_REQUIRE(in[0].IntegerAt(0) > 0, "sample_rate must be positive");
        return HostTensors{bank.Weights(in[0].DoubleAt(0))};
      })[0];
  constexpr double kFloor = 1e-12;
  const Value levels = Log(Max(MatrixProduct(Sqrt(powers), weights), kFloor));
  return op.Return(MatrixProduct(levels, op.builder().Constant(CosineBasis(bank.bands, count))));
}

}  // namespace

void AddAudioOps(OpTable& ops) {
  ops.Add("AudioSpectrogram", 1, Spectrogram);
  ops.Add("DecodeWav", 1, DecodeWavOp).Outputs("audio sample_rate");
  ops.Add("EncodeWav", 2, EncodeWavOp);
  ops.Add("Mfcc", 2, Mfcc);
}

}  // namespace berth

// Ops between strings and numbers.

#include <algorithm>
#include <cstring>

#include "absl/strings/str_format.h"
#include "core/base/host_budget.h"
#include "core/frontends/tensorflow/ops/codecs/media.h"
#include "core/frontends/tensorflow/ops/parsing/fields.h"
#include "core/frontends/tensorflow/ops/parsing/parsing_ops.h"
#include "core/frontends/tensorflow/ops/parsing/tensor_bytes.h"
#include "core/frontends/tensorflow/ops/strings/string_map.h"
#include "google/protobuf/io/gzip_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/json_util.h"
#include "proto/tensorflow/example.pb.h"

namespace berth {
namespace {

// The printf format that AsString's attributes describe.
absl::StatusOr<std::string> NumberFormat(OpContext& op, DType dtype) {
  constexpr int64_t kMaxDigits = 1 << 16;
  const int64_t width = op.Int("width", -1);
  const int64_t precision = op.Int("precision", -1);
  const bool scientific = op.Bool("scientific", false);
  const bool shortest = op.Bool("shortest", false);
  const std::string fill = op.String("fill", "");
  BERTH_REQUIRE(IsFloat(dtype) || (!scientific && !shortest),
                "scientific and shortest are not supported for ", dtype);
  BERTH_REQUIRE(IsFloat(dtype) || precision < 0, "precision not supported for ", dtype);
  BERTH_REQUIRE(!scientific || !shortest, "Cannot select both scientific and shortest notation");
  BERTH_REQUIRE(fill.size() <= 1, "Fill string must be one or fewer characters: ", Quoted(fill));
  BERTH_REQUIRE(fill.find_first_not_of(" +-0#") == std::string::npos,
                "Fill argument not supported: ", Quoted(fill));
  BERTH_REQUIRE(std::max(width, precision) <= kMaxDigits, "width and precision are limited to ",
                kMaxDigits);
  const char* floating = shortest ? "g" : scientific ? "e" : "f";
  return absl::StrCat("%", fill, width > 0 ? absl::StrCat(width) : "",
                      precision >= 0 ? absl::StrCat(".", precision) : "",
                      IsFloat(dtype)            ? floating
                      : dtype == DType::kString ? "s"
                                                : "d");
}

std::string Formatted(const HostTensor& tensor, int64_t i, const absl::UntypedFormatSpec& format) {
  if (IsComplex(tensor.dtype())) {
    const HostTensor parts = tensor.Parts();
    return absl::StrCat("(", Formatted(parts, 2 * i, format), ",",
                        Formatted(parts, 2 * i + 1, format), ")");
  }
  std::string text;
  const auto write = [&](const auto& value) {
    return absl::FormatUntyped(&text, format, {absl::FormatArg(value)}) ? text : "";
  };
  if (tensor.dtype() == DType::kBool) return tensor.IntegerAt(i) != 0 ? "true" : "false";
  if (tensor.dtype() == DType::kString) return write(tensor.values<std::string>()[i]);
  if (tensor.dtype() == DType::kUint64) return write(tensor.values<uint64_t>()[i]);
  return IsFloat(tensor.dtype()) ? write(tensor.DoubleAt(i)) : write(tensor.IntegerAt(i));
}

absl::Status AsString(OpContext& op) {
  const Value input = op.input(0);
  BERTH_ASSIGN_OR_RETURN(const std::string format, NumberFormat(op, PartType(input.dtype())));
  return ReturnComputed(op, {input}, {Type::Tensor(DType::kString, input.shape())},
                        [format](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(
                              const HostTensor result,
                              HostTensor::Allocate(DType::kString, in[0].shape()));
                          StringMeter meter;
                          int64_t i = 0;
                          for (std::string& text : result.values<std::string>()) {
                            text = Formatted(in[0], i++, absl::UntypedFormatSpec(format));
                            BERTH_RETURN_IF_ERROR(meter.Add(text.size()));
                          }
                          return HostTensors{result};
                        });
}

absl::Status StringToNumber(OpContext& op) {
  const Value strings = TypedInput(op, 0, DType::kString);
  const DType dtype = op.TypeAttribute("out_type", DType::kFloat32);
  BERTH_REQUIRE(IsFieldType(dtype), "strings cannot be converted to ", dtype);
  return ReturnComputed(op, {strings}, {Type::Tensor(dtype, strings.shape())},
                        [dtype](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          const HostTensor result(dtype, in[0].shape());
                          int64_t i = 0;
                          for (const std::string& text : in[0].values<std::string>()) {
                            BERTH_REQUIRE(StoreField(text, result, i++),
                                          "StringToNumberOp could not correctly convert string: ",
                                          Unquoted(text), " (to ", dtype, ")");
                          }
                          return HostTensors{result};
                        });
}

absl::Status DecodeCsv(OpContext& op) {
  const Value records = TypedInput(op, 0, DType::kString);
  const CsvDialect dialect = {op.String("field_delim", ","), op.Bool("use_quote_delim", true),
                              op.String("na_value", ""), op.Ints("select_cols")};
  BERTH_RETURN_IF_ERROR(dialect.Validate());
  std::vector<Type> columns;
  for (const Value& fallback : op.inputs(1)) {
    columns.push_back(Type::Tensor(fallback.dtype(), records.shape()));
  }
  return ReturnComputed(op, op.inputs(), columns, [dialect](TensorSpan in) {
    return ParseCsv(in[0], in.subspan(1), dialect);
  });
}

struct RawLayout {
  DType dtype;
  bool little_endian;

  absl::StatusOr<Shape> ShapeOf(Shape strings, int64_t bytes) const {
    BERTH_REQUIRE(bytes >= 0 && bytes % SizeOf(dtype) == 0, "Input to DecodeRaw has length ", bytes,
                  " that is not a multiple of ", SizeOf(dtype), ", the size of ", dtype);
    strings.push_back(bytes / SizeOf(dtype));
    return strings;
  }

  // Cuts each string to `bytes`, or pads it with zeros.
  absl::StatusOr<HostTensors> Decode(const HostTensor& strings, int64_t bytes) const {
    BERTH_ASSIGN_OR_RETURN(const Shape shape, ShapeOf(strings.shape(), bytes));
    BERTH_ASSIGN_OR_RETURN(const HostTensor result, HostTensor::Allocate(dtype, shape));
    auto* const first = reinterpret_cast<unsigned char*>(result.data());
    unsigned char* end = first;
    for (const std::string& text : strings.values<std::string>()) {
      const int64_t copied = std::min(std::ssize(text), bytes);
      std::memcpy(end, text.data(), copied);
      end = std::fill_n(end + copied, bytes - copied, 0);
    }
    const int width = SizeOf(PartType(dtype));
    for (unsigned char* at = first; !little_endian && at != end; at += width) {
      std::reverse(at, at + width);
    }
    if (dtype == DType::kBool)
      std::transform(first, end, first, [](int byte) { return byte != 0; });
    return HostTensors{result};
  }
};

absl::StatusOr<RawLayout> RawLayoutOf(OpContext& op) {
  const DType dtype = op.TypeAttribute("out_type");
  BERTH_REQUIRE(IsPlainData(dtype), "bytes cannot be read as ", dtype);
  return RawLayout{dtype, op.Bool("little_endian", true)};
}

absl::Status DecodeRaw(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const RawLayout layout, RawLayoutOf(op));
  return ReturnComputed(
      op, {TypedInput(op, 0, DType::kString)}, {Type::OpenTensor(layout.dtype)},
      [layout](TensorSpan in) -> absl::StatusOr<HostTensors> {
        const int64_t bytes = in[0].elements() == 0 ? 0 : std::ssize(TextOf(in[0]));
        for (const std::string& text : in[0].values<std::string>()) {
          BERTH_REQUIRE(std::ssize(text) == bytes, "DecodeRaw requires input strings to all be ",
                        "the same size, but element ", &text - &TextOf(in[0]), " has size ",
                        text.size(), " != ", bytes);
        }
        return layout.Decode(in[0], bytes);
      });
}

absl::Status DecodePaddedRaw(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const RawLayout layout, RawLayoutOf(op));
  const Value strings = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(const int64_t bytes, op.KnownInteger(1));
  BERTH_ASSIGN_OR_RETURN(const Shape shape, layout.ShapeOf(strings.shape(), bytes));
  return ReturnComputed(op, {strings}, {Type::Tensor(layout.dtype, shape)},
                        [layout, bytes](TensorSpan in) { return layout.Decode(in[0], bytes); });
}

absl::Status DecodeJsonExample(OpContext& op) {
  return ReturnMapped(op, [](const std::string& json) -> absl::StatusOr<std::string> {
    tensorflow::Example example;
    const absl::Status parsed = google::protobuf::util::JsonStringToMessage(json, &example);
    BERTH_REQUIRE(parsed.ok(), "Error while parsing JSON: ", parsed.message());
    return example.SerializeAsString();
  });
}

absl::Status DecodeCompressed(OpContext& op) {
  const std::string type = op.String("compression_type", "");
  if (type.empty()) return op.Return(TypedInput(op, 0, DType::kString));
  BERTH_REQUIRE(type == "ZLIB" || type == "GZIP",
                "Only ZLIB, GZIP or NONE are supported compressions");
  using Stream = google::protobuf::io::GzipInputStream;
  return ReturnMapped(
      op,
      [format = type == "ZLIB" ? Stream::ZLIB : Stream::GZIP](
          const std::string& packed) -> absl::StatusOr<std::string> {
        google::protobuf::io::ArrayInputStream bytes(packed.data(),
                                                     static_cast<int>(packed.size()));
        Stream stream(&bytes, format);
        HostCharge charge("a decompressed string", "Compress smaller parts.");
        StringMeter meter;
        std::string plain;
        const void* block = nullptr;
        for (int size = 0; stream.Next(&block, &size);
             plain.append(static_cast<const char*>(block), size)) {
          BERTH_RETURN_IF_ERROR(meter.Add(size));
          BERTH_RETURN_IF_ERROR(charge.Add(size));
        }
        if (stream.ZlibErrorCode() == Z_STREAM_END) return plain;
        return absl::DataLossError("cannot decompress the string: it is damaged or cut short");
      });
}

absl::Status ReturnEncoded(OpContext& op,
                           std::function<absl::StatusOr<std::string>(const HostTensor&)> encode) {
  return ReturnComputed(op, {op.input(0)}, {Type::Tensor(DType::kString, {})},
                        [encode = std::move(encode)](TensorSpan in) -> absl::StatusOr<HostTensors> {
                          BERTH_ASSIGN_OR_RETURN(std::string bytes, encode(in[0]));
                          return HostTensors{StringScalar(std::move(bytes))};
                        });
}

absl::Status EncodePngOp(OpContext& op) {
  const auto level = static_cast<int>(op.Int("compression", -1));
  return ReturnEncoded(op, [level](const HostTensor& pixels) { return EncodePng(pixels, level); });
}

absl::Status ParseTensorOp(OpContext& op) {
  const DType declared = op.TypeAttribute("out_type");
  const DType dtype =
      declared == DType::kVariant ? DType::kString : declared;  // See SerializeIterator.
  return ReturnComputed(
      op, {ScalarInput(op, 0, DType::kString)}, {Type::OpenTensor(dtype)},
      [dtype](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const HostTensor tensor, ParseTensor(TextOf(in[0])));
        BERTH_REQUIRE(tensor.dtype() == dtype, "Type mismatch between parsed tensor (",
                      tensor.dtype(), ") and dtype (", dtype, ")");
        return HostTensors{tensor};
      });
}

}  // namespace

void AddConversionOps(OpTable& ops) {
  ops.Add("AsString", 1, AsString);
  ops.Add("DecodeCSV", kVariadic, DecodeCsv).Outputs("output*OUT_TYPE");
  ops.Add("DecodeCompressed", 1, DecodeCompressed);
  ops.Add("DecodeJSONExample", 1, DecodeJsonExample);
  ops.Add("DecodePaddedRaw", 2, DecodePaddedRaw);
  ops.Add("DecodeRaw", 1, DecodeRaw);
  ops.Add("EncodePng", 1, EncodePngOp);
  ops.Add("ParseTensor", 1, ParseTensorOp);
  ops.Add("SerializeTensor", 1, [](OpContext& op) { return ReturnEncoded(op, SerializeTensor); });
  ops.Add("StringToNumber", 1, StringToNumber);
}

}  // namespace berth

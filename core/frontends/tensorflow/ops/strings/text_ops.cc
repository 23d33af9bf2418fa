// Ops on each string of a tensor.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "core/base/unicode.h"
#include "core/frontends/tensorflow/ops/strings/string_map.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

// Whether positions count UTF-8 characters instead of bytes.
absl::StatusOr<bool> CountsCharacters(OpContext& op) {
  const std::string unit = op.String("unit", "BYTE");
  BERTH_REQUIRE(unit == "BYTE" || unit == "UTF8_CHAR", "unit must be BYTE or UTF8_CHAR, not ",
                Quoted(unit));
  return unit != "BYTE";
}

int64_t Length(std::string_view text, bool characters) {
  return characters ? std::ranges::count_if(text, StartsCharacter) : std::ssize(text);
}

// The byte at which `position` starts, or the end.
size_t OffsetOf(std::string_view text, int64_t position, bool characters) {
  if (!characters) return std::min<size_t>(position, text.size());
  return std::ranges::find_if(text,
                              [&](char byte) { return StartsCharacter(byte) && position-- == 0; }) -
         text.begin();
}

absl::Status StringLength(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const bool characters, CountsCharacters(op));
  return ReturnMapped(op, DType::kInt32,
                      [characters](const std::string& text) { return Length(text, characters); });
}

absl::StatusOr<HostTensors> Substrings(TensorSpan in, bool characters) {
  int64_t i = 0;
  return MapStrings(in[0], [&](std::string_view text) -> absl::StatusOr<std::string> {
    const int64_t position = in[1].IntegerAt(i);
    const int64_t count = in[2].IntegerAt(i++);
    const int64_t length = Length(text, characters);
    BERTH_REQUIRE(position >= -length && position <= length, "pos ", position,
                  " out of range for string ", Quoted(text));
    text.remove_prefix(OffsetOf(text, position < 0 ? position + length : position, characters));
    if (count < 0) return std::string(characters ? "" : text);  // TensorFlow's units differ here.
    return std::string(text.substr(0, OffsetOf(text, count, characters)));
  });
}

absl::Status Substr(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(const bool characters, CountsCharacters(op));
  const Value strings = TypedInput(op, 0, DType::kString);
  const Value positions = op.input(1);
  const Value lengths = TypedInput(op, 2, positions.dtype());
  BERTH_REQUIRE(IsInteger(positions.dtype()) && positions.shape() == lengths.shape(),
                "pos and len should have the same shape and hold integers, but are ",
                positions.Describe(), " and ", lengths.Describe());
  const std::optional<Shape> shape = BroadcastShapes(strings.shape(), positions.shape());
  BERTH_REQUIRE(shape, "Incompatible shapes: ", ShapeString(strings.shape()), " vs. ",
                ShapeString(positions.shape()));
  return ReturnComputed(
      op,
      {BroadcastTo(strings, *shape), BroadcastTo(positions, *shape), BroadcastTo(lengths, *shape)},
      {Type::Tensor(DType::kString, *shape)},
      [characters](TensorSpan in) { return Substrings(in, characters); });
}

absl::Status ChangeCase(OpContext& op, bool upper) {
  const bool unicode = !op.String("encoding", "").empty();
  return ReturnMapped(op, [=](const std::string& text) -> absl::StatusOr<std::string> {
    if (unicode) return WithCase(text, upper);
    return upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
  });
}

absl::Status StringStrip(OpContext& op) {
  return ReturnMapped(
      op, [](const std::string& text) { return std::string(absl::StripAsciiWhitespace(text)); });
}

absl::Status EncodeBase64(OpContext& op) {
  return ReturnMapped(op, [pad = op.Bool("pad", false)](const std::string& bytes) {
    std::string text = absl::WebSafeBase64Escape(bytes);
    if (pad) text.resize((text.size() + 3) / 4 * 4, '=');
    return text;
  });
}

absl::Status DecodeBase64(OpContext& op) {
  return ReturnMapped(op, [](const std::string& text) -> absl::StatusOr<std::string> {
    BERTH_REQUIRE(text.size() % 4 != 1,
                  "base64 cannot have a length of 1 modulo 4: ", Quoted(text));
    std::string bytes;
    BERTH_REQUIRE(absl::WebSafeBase64Unescape(text, &bytes),
                  "Invalid character found in base64, which must be web-safe: ", Quoted(text));
    return bytes;
  });
}

}  // namespace

void AddTextOps(OpTable& ops) {
  ops.Add("DecodeBase64", 1, DecodeBase64);
  ops.Add("EncodeBase64", 1, EncodeBase64);
  ops.Add("StringLength", 1, StringLength);
  ops.Add("StringLower", 1, [](OpContext& op) { return ChangeCase(op, false); });
  ops.Add("StringStrip", 1, StringStrip);
  ops.Add("StringUpper", 1, [](OpContext& op) { return ChangeCase(op, true); });
  ops.Add("Substr", 3, Substr);
}

}  // namespace berth

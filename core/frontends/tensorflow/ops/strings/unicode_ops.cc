// Ops that convert between UTF-8 text and code points.

#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/row_splits.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"

namespace berth {
namespace {

constexpr int64_t kMalformed = -1;

// Takes one character from the front of `text`, or the longest start of one that is malformed.
int64_t TakeCodePoint(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return kMalformed;
  const int rest = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  int64_t code = lead & (0x3F >> rest);
  // The second byte's range rules out overlong forms, surrogates and codes above U+10FFFF.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (int i = 0; i < rest; ++i, low = 0x80, high = 0xBF) {
    const int next = text.empty() ? 0 : static_cast<unsigned char>(text.front());
    if (next < low || next > high) return kMalformed;
    code = code << 6 | (next & 0x3F);
    text.remove_prefix(1);
  }
  return code;
}

bool IsScalarValue(int64_t code) {
  return code >= 0 && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
}

void AppendCodePoint(int64_t code, std::string& text) {
  const int rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((rest == 0 ? 0 : 0xFF80 >> rest) | code >> (6 * rest));
  for (int i = rest - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// What becomes of a malformed character.
struct Repair {
  bool fail;
  bool drop;
  int64_t replacement;
};

absl::StatusOr<Repair> RepairOf(OpContext& op, std::string_view encoding_attribute) {
  const std::string encoding = op.String(encoding_attribute);
  if (!absl::EqualsIgnoreCase(encoding, "UTF-8") && !absl::EqualsIgnoreCase(encoding, "UTF8")) {
    return Unimplemented("the encoding ", Quoted(encoding), " is not supported; only UTF-8 is");
  }
  const std::string errors = op.String("errors", "replace");
  const int64_t replacement = op.Int("replacement_char", 0xFFFD);
  BERTH_REQUIRE(IsScalarValue(replacement), "replacement_char ", replacement,
                " is out of unicode codepoint range");
  return Repair{errors == "strict", errors == "ignore", replacement};
}

absl::Status UnicodeDecode(OpContext& op) {
  const Value texts = TypedInput(op, 0, DType::kString);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op, "input_encoding"));
  const bool repair_controls = op.Bool("replace_control_characters", false);
  const DType splits_type = op.TypeAttribute("Tsplits", DType::kInt64);
  BERTH_REQUIRE(IsInteger(splits_type), "Tsplits must be an integer type, not ", splits_type);
  std::vector<Type> types = {Type::Tensor(splits_type, {texts.elements() + 1}),
                             Type::OpenTensor(DType::kInt32), Type::OpenTensor(DType::kInt64)};
  const int outputs = op.output_count();
  types.resize(outputs);
  return ReturnComputed(op, {texts}, types, [=](TensorSpan in) -> absl::StatusOr<HostTensors> {
    Dims splits = {0};
    Dims codes;
    Dims offsets;
    for (const std::string& text : in[0].values<std::string>()) {
      for (std::string_view rest = text; !rest.empty();) {
        const int64_t offset = std::ssize(text) - std::ssize(rest);
        const int64_t code = TakeCodePoint(rest);
        const bool bad = code == kMalformed || (repair_controls && code < 0x20);
        BERTH_REQUIRE(code != kMalformed || !repair.fail, "Invalid formatting on input string ",
                      Quoted(text), " at byte ", offset);
        if (bad && repair.drop) continue;
        codes.push_back(bad ? repair.replacement : code);
        offsets.push_back(offset);
      }
      splits.push_back(std::ssize(codes));
    }
    HostTensors results = {HostTensor::FromIntegers(splits_type, {std::ssize(splits)}, splits),
                           HostTensor::FromIntegers(DType::kInt32, {std::ssize(codes)}, codes),
                           Int64Vector(offsets)};
    results.resize(outputs);
    return results;
  });
}

absl::Status UnicodeEncode(OpContext& op) {
  const Value codes = TypedInput(op, 0, DType::kInt32, 1);
  const Value splits = RowSplitsInput(op, 1);
  BERTH_ASSIGN_OR_RETURN(const Repair repair, RepairOf(op, "output_encoding"));
  return ReturnComputed(
      op, {codes, splits}, {Type::Tensor(DType::kString, {splits.elements() - 1})},
      [repair](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const Dims ends, RowSplits(in[1], in[0].elements()));
        std::vector<std::string> texts(ends.size() - 1);
        for (size_t row = 0; row < texts.size(); ++row) {
          for (int64_t at = ends[row]; at < ends[row + 1]; ++at) {
            const int64_t code = in[0].IntegerAt(at);
            const bool valid = IsScalarValue(code);
            BERTH_REQUIRE(valid || !repair.fail, "Code point ", code,
                          " is out of range for Unicode");
            if (valid || !repair.drop)
              AppendCodePoint(valid ? code : repair.replacement, texts[row]);
          }
        }
        return HostTensors{StringVector(std::move(texts))};
      });
}

}  // namespace

void AddUnicodeOps(OpTable& ops) {
  ops.Add("UnicodeDecode", 1, UnicodeDecode).Outputs("row_splits char_values");
  ops.Add("UnicodeDecodeWithOffsets", 1, UnicodeDecode)
      .Outputs("row_splits char_values char_to_byte_starts");
  ops.Add("UnicodeEncode", 2, UnicodeEncode);
}

}  // namespace berth

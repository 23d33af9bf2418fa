#include "client/files/npy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/files/file.h"
#include "core/base/status.h"
#include "core/base/unicode.h"
#include "core/tensor/tensor_proto.h"
#include "re2/re2.h"

namespace berth {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 14> kTypeCodes = {{
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
}};

struct Header {
  DType dtype = DType::kInvalid;
  int64_t item_bytes = 0;
  bool big_endian = false;
  bool unicode = false;
  bool fortran_order = false;
  Shape shape;
};

absl::Status ParseType(std::string_view description, Header& header) {
  header.big_endian = description.starts_with('>');
  const std::string_view code = description.substr(description.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) {
    return InvalidArgument(
        "it holds Python objects, such as rows of unequal length; save an array of numbers or "
        "strings");
  }
  if (int32_t length = 0; RE2::FullMatch(code, "[SU](\\d+)", &length) && length > 0) {
    header.dtype = DType::kString;
    header.unicode = code[0] == 'U';
    header.item_bytes = int64_t{length} * (header.unicode ? 4 : 1);
    return absl::OkStatus();
  }
  for (const auto& [known, dtype] : kTypeCodes) {
    if (code != known) continue;
    header.dtype = dtype;
    header.item_bytes = SizeOf(dtype);
    return absl::OkStatus();
  }
  return InvalidArgument("its dtype is \"", description,
                         "\", and only booleans, integers, floats and strings can be fed");
}

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
absl::StatusOr<Header> ParseHeader(std::string_view text) {
  std::string_view type, order, sizes;
  if (RE2::PartialMatch(text, R"(['"]descr['"]\s*:\s*\[)")) {
    return InvalidArgument("it is a structured array; save one of its fields");
  }
  if (!RE2::PartialMatch(text, R"(['"]descr['"]\s*:\s*['"]([ -&(-~]+?)['"])", &type) ||
      !RE2::PartialMatch(text, R"(['"]fortran_order['"]\s*:\s*(True|False))", &order) ||
      !RE2::PartialMatch(text, R"(['"]shape['"]\s*:\s*\(([\dL, ]*)\))", &sizes)) {
    return InvalidArgument("its .npy header is damaged");
  }
  Header header;
  header.fortran_order = order == "True";
  BERTH_RETURN_IF_ERROR(ParseType(type, header));
  for (const auto size : absl::StrSplit(sizes, absl::ByAnyChar("L, "), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &header.shape.emplace_back())) {
      return InvalidArgument("its .npy header has the impossible size ", size);
    }
  }
  BERTH_RETURN_IF_ERROR(ValidateShape(header.shape));
  return header;
}

absl::StatusOr<Header> ConsumeHeader(std::string_view& contents) {
  if (!contents.starts_with(kMagic)) {
    return InvalidArgument("it is ", RecognizeFile(contents).value_or("some other kind of file"),
                           ", not an array from numpy.save");
  }
  const absl::Status cut_short = InvalidArgument("it is cut short, within its .npy header");
  if (contents.size() < 12) return cut_short;
  const size_t length_bytes = contents[6] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &contents[8], length_bytes);
  contents.remove_prefix(8 + length_bytes);
  if (contents.size() < length) return cut_short;
  const std::string_view text = contents.substr(0, length);
  contents.remove_prefix(length);
  return ParseHeader(text);
}

// Where a Fortran-ordered file keeps the element at a row-major position.
int64_t FortranPosition(const Shape& shape, int64_t position) {
  int64_t result = 0;
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    result = result * *size + position % *size;
    position /= *size;
  }
  return result;
}

std::string DecodeString(const Header& header, std::string_view item) {
  std::string text(header.unicode ? "" : item);
  for (size_t at = 0; header.unicode && at < item.size(); at += 4) {
    uint32_t code = 0;
    std::memcpy(&code, &item[at], 4);
    AppendUtf8(header.big_endian ? __builtin_bswap32(code) : code, text);
  }
  text.erase(text.find_last_not_of('\0') + 1);
  return text;
}

void DecodeItems(const Header& header, std::string_view items, const HostTensor& tensor) {
  const int64_t count = tensor.elements();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t stored = header.fortran_order ? FortranPosition(header.shape, i) : i;
    const std::string_view item = items.substr(stored * header.item_bytes, header.item_bytes);
    char* const bytes = reinterpret_cast<char*>(tensor.data()) + i * SizeOf(header.dtype);
    if (header.dtype == DType::kString) {
      tensor.values<std::string>()[i] = DecodeString(header, item);
    } else if (header.dtype == DType::kBool) {
      *bytes = item[0] != 0;
    } else if (header.big_endian) {
      const size_t part = SizeOf(PartType(header.dtype));
      for (size_t at = 0; at < item.size(); at += part)
        std::ranges::reverse_copy(item.substr(at, part), bytes + at);
    } else {
      std::ranges::copy(item, bytes);
    }
  }
}

absl::Cord WithHeader(std::string_view type, const Shape& shape, const absl::Cord& items) {
  std::string text = absl::StrCat("{'descr': '", type, "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : shape) absl::StrAppend(&text, size, ", ");
  text += "), }";
  constexpr size_t kPreamble = 10;
  text.append(63 - (kPreamble + text.size()) % 64, ' ') += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size()),
                                          static_cast<char>(text.size() >> 8)};
  absl::Cord contents(absl::StrCat(kMagic, version_and_length, text));
  contents.Append(items);
  return contents;
}

absl::Cord EncodeStrings(const HostTensor& tensor) {
  size_t width = 1;
  for (const std::string& text : tensor.values<std::string>()) width = std::max(width, text.size());
  std::string items;
  for (const std::string& text : tensor.values<std::string>()) {
    items.append(text).append(width - text.size(), '\0');
  }
  return WithHeader(absl::StrCat("|S", width), tensor.shape(), absl::Cord(std::move(items)));
}

HostTensor ToFloat32(const HostTensor& tensor) {
  HostTensor wide(DType::kFloat32, tensor.shape());
  for (int64_t i = 0; i < tensor.elements(); ++i) wide.SetDouble(i, tensor.DoubleAt(i));
  return wide;
}

}  // namespace

absl::StatusOr<HostTensor> DecodeNpy(std::string_view contents) {
  BERTH_ASSIGN_OR_RETURN(const Header header, ConsumeHeader(contents));
  if (std::cmp_greater(NumElements(header.shape), contents.size() / header.item_bytes)) {
    return InvalidArgument("it is cut short: ", contents.size(), " bytes are too few for ",
                           DescribeTensor(header.dtype, header.shape));
  }
  BERTH_ASSIGN_OR_RETURN(HostTensor tensor, HostTensor::Allocate(header.dtype, header.shape));
  if (IsNumeric(header.dtype) && !header.big_endian && !header.fortran_order) {
    std::memcpy(tensor.data(), contents.data(), tensor.bytes());
  } else {
    DecodeItems(header, contents, tensor);
  }
  return tensor;
}

absl::Cord EncodeNpy(const HostTensor& tensor) {
  if (tensor.dtype() == DType::kString) return EncodeStrings(tensor);
  for (const auto& [code, dtype] : kTypeCodes) {
    if (dtype != tensor.dtype()) continue;
    return WithHeader(absl::StrCat("<", code), tensor.shape(), EncodeContent(tensor));
  }
  return EncodeNpy(ToFloat32(tensor));
}

}  // namespace berth

#include "core/frontends/tensorflow/ops/summaries/tensor_text.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "core/frontends/tensorflow/ops/host_op.h"

namespace berth {
namespace {

// Few digits if they read back as the same number, else all that the type needs.
std::string FloatText(double value, DType dtype) {
  const bool wide = dtype == DType::kFloat64;
  std::string brief = absl::StrFormat("%.*g", wide ? 15 : 6, value);
  const double read =
      wide ? std::strtod(brief.c_str(), nullptr) : std::strtof(brief.c_str(), nullptr);
  return read == value ? brief : absl::StrFormat("%.*g", wide ? 17 : 9, value);
}

class TensorWriter {
 public:
  TensorWriter(const HostTensor& tensor, bool quote) : tensor_(tensor), quote_(quote) {}

  absl::Status Write(std::string_view piece) {
    BERTH_RETURN_IF_ERROR(meter_.Add(piece.size()));
    text_ += piece;
    return absl::OkStatus();
  }

  // Writes the block of `axis` that starts at element `first`, up to element `limit`.
  absl::Status WriteLeading(int axis, int64_t first, int64_t limit) {
    if (axis == tensor_.rank()) return Write(Element(first));
    const bool innermost = axis + 1 == tensor_.rank();
    BERTH_RETURN_IF_ERROR(Write("["));
    for (int64_t i = 0; i < tensor_.shape()[axis] && tensor_.elements() > 0; ++i) {
      const int64_t start = first + i * Stride(axis);
      if (start >= limit) return Write(innermost || axis == 0 ? "...]" : "]");
      if (innermost && i > 0) BERTH_RETURN_IF_ERROR(Write(" "));
      BERTH_RETURN_IF_ERROR(WriteLeading(axis + 1, start, limit));
    }
    return Write("]");
  }

  absl::Status WriteEdges(int axis, int64_t first, int64_t edge) {
    if (axis == tensor_.rank()) return Write(Element(first));
    const int64_t size = tensor_.elements() == 0 ? 0 : tensor_.shape()[axis];
    const int inner = tensor_.rank() - axis - 1;
    const std::string gap = std::string(inner, '\n') + std::string(inner == 0 ? 1 : axis + 1, ' ');
    BERTH_RETURN_IF_ERROR(Write("["));
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) BERTH_RETURN_IF_ERROR(Write(gap));
      if (i == edge && size - edge > edge) {
        BERTH_RETURN_IF_ERROR(Write("..."));
        i = size - edge - 1;
      } else {
        BERTH_RETURN_IF_ERROR(WriteEdges(axis + 1, first + i * Stride(axis), edge));
      }
    }
    return Write("]");
  }

  std::string Take() { return std::move(text_); }

 private:
  int64_t Stride(int axis) const {
    return NumElements(absl::MakeConstSpan(tensor_.shape()).subspan(axis + 1));
  }

  std::string Element(int64_t i) const {
    const DType dtype = tensor_.dtype();
    if (dtype == DType::kString) {
      std::string escaped = absl::Utf8SafeCEscape(tensor_.values<std::string>()[i]);
      return quote_ ? absl::StrCat("\"", escaped, "\"") : escaped;
    }
    if (IsFloat(dtype)) return FloatText(tensor_.DoubleAt(i), dtype);
    if (dtype == DType::kUint64) return absl::StrCat(tensor_.values<uint64_t>()[i]);
    return absl::StrCat(tensor_.IntegerAt(i));
  }

  const HostTensor& tensor_;
  const bool quote_;
  StringMeter meter_;
  std::string text_;
};

}  // namespace

absl::StatusOr<std::string> LeadingElements(const HostTensor& tensor, int64_t limit) {
  const HostTensor ranked = tensor.rank() == 0 ? tensor.Reshaped({1}) : tensor;
  TensorWriter writer(ranked, /*quote=*/false);
  BERTH_RETURN_IF_ERROR(writer.WriteLeading(0, 0, limit < 0 ? tensor.elements() : limit));
  return writer.Take();
}

absl::StatusOr<std::string> EdgeElements(const HostTensor& tensor, int64_t edge) {
  TensorWriter writer(tensor, /*quote=*/true);
  BERTH_RETURN_IF_ERROR(writer.WriteEdges(0, 0, edge));
  return writer.Take();
}

}  // namespace berth

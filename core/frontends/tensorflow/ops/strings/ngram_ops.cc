// Ops that join the words of ragged rows: runs of neighbors, or whole rows.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/frontends/tensorflow/ops/host_op.h"
#include "core/frontends/tensorflow/ops/strings/row_splits.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"

namespace berth {
namespace {

constexpr int64_t kMaxWidth = 1 << 10;

struct NGramRule {
  Dims widths;
  std::string separator;
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width;  // Negative for as much as a width allows.
  bool keep_short_rows;
};

class NGramWriter {
 public:
  explicit NGramWriter(const NGramRule& rule) : rule_(rule) {}

  absl::Status AddRow(absl::Span<const std::string> words) {
    const size_t before = grams_.size();
    for (const int64_t width : rule_.widths) BERTH_RETURN_IF_ERROR(AddRuns(words, width));
    if (grams_.size() > before || words.empty() || !rule_.keep_short_rows) return absl::OkStatus();
    return AddRuns(words, std::ssize(words) + 2 * std::max<int64_t>(rule_.pad_width, 0));
  }

  std::vector<std::string>& grams() { return grams_; }

 private:
  absl::Status AddRuns(absl::Span<const std::string> words, int64_t width) {
    const int64_t count = std::ssize(words);
    const int64_t pad = rule_.pad_width < 0 ? width - 1 : std::min(rule_.pad_width, width - 1);
    for (int64_t first = -pad; first + width <= count + pad; ++first) {
      BERTH_RETURN_IF_ERROR(meter_.Add(sizeof(std::string)));
      std::string& gram = grams_.emplace_back();
      for (int64_t at = first; at < first + width; ++at) {
        const std::string& word = at < 0       ? rule_.left_pad
                                  : at < count ? words[at]
                                               : rule_.right_pad;
        BERTH_RETURN_IF_ERROR(meter_.Add(word.size() + rule_.separator.size()));
        absl::StrAppend(&gram, at == first ? "" : rule_.separator, word);
      }
    }
    return absl::OkStatus();
  }

  const NGramRule& rule_;
  std::vector<std::string> grams_;
  StringMeter meter_;
};

absl::Status StringNGrams(OpContext& op) {
  const Value words = TypedInput(op, 0, DType::kString, 1);
  const Value splits = RowSplitsInput(op, 1);
  const NGramRule rule{op.Ints("ngram_widths"), op.String("separator"),
                       op.String("left_pad"),   op.String("right_pad"),
                       op.Int("pad_width"),     op.Bool("preserve_short_sequences")};
  const auto fits = [](int64_t width) { return width >= 1 && width <= kMaxWidth; };
  BERTH_REQUIRE(std::ranges::all_of(rule.widths, fits) && rule.pad_width <= kMaxWidth,
                "ngram_widths must be positive, and like pad_width at most ", kMaxWidth);
  return ReturnComputed(
      op, {words, splits},
      {Type::OpenTensor(DType::kString), Type::Tensor(splits.dtype(), splits.shape())},
      [rule](TensorSpan in) -> absl::StatusOr<HostTensors> {
        BERTH_ASSIGN_OR_RETURN(const Dims ends, RowSplits(in[1], in[0].elements()));
        NGramWriter writer(rule);
        Dims gram_ends = {0};
        for (size_t row = 0; row + 1 < ends.size(); ++row) {
          BERTH_RETURN_IF_ERROR(writer.AddRow(
              in[0].values<std::string>().subspan(ends[row], ends[row + 1] - ends[row])));
          gram_ends.push_back(std::ssize(writer.grams()));
        }
        return HostTensors{StringVector(std::move(writer.grams())),
                           HostTensor::FromIntegers(in[1].dtype(), in[1].shape(), gram_ends)};
      });
}

// `joined` has a row for each segment, and `words` one for each of the `segments`.
absl::Status JoinSegments(const HostTensor& words, const Dims& segments, std::string_view separator,
                          const HostTensor& joined) {
  const int64_t count = joined.shape()[0];
  const int64_t width = count == 0 ? 0 : joined.elements() / count;
  absl::flat_hash_set<int64_t> started;
  StringMeter meter;
  for (int64_t row = 0; row < std::ssize(segments); ++row) {
    const int64_t segment = segments[row];
    BERTH_REQUIRE(segment >= 0 && segment < count, "segment_ids[", row, "] = ", segment,
                  " is not in [0, ", count, ")");
    const std::string_view gap = started.insert(segment).second ? "" : separator;
    for (int64_t i = 0; i < width; ++i) {
      const std::string& word = words.values<std::string>()[row * width + i];
      BERTH_RETURN_IF_ERROR(meter.Add(gap.size() + word.size()));
      absl::StrAppend(&joined.values<std::string>()[segment * width + i], gap, word);
    }
  }
  return absl::OkStatus();
}

absl::Status UnsortedSegmentJoin(OpContext& op) {
  const Value words = TypedInput(op, 0, DType::kString);
  const Value segments = op.input(1);
  BERTH_REQUIRE(IsInteger(segments.dtype()) && segments.rank() <= words.rank() &&
                    std::ranges::equal(segments.shape(),
                                       absl::MakeConstSpan(words.shape()).first(segments.rank())),
                "segment_ids must be integers whose shape starts that of ", words.Describe(),
                ", but are ", segments.Describe());
  Shape shape(1);
  BERTH_ASSIGN_OR_RETURN(shape[0], op.KnownInteger(2));
  shape.insert(shape.end(), words.shape().begin() + segments.rank(), words.shape().end());
  BERTH_RETURN_IF_ERROR(ValidateShape(shape));
  BERTH_RETURN_IF_ERROR(StringMeter().Add(NumElements(shape) * sizeof(std::string)));
  return ReturnComputed(
      op, {words, segments}, {Type::Tensor(DType::kString, shape)},
      [shape,
       separator = op.String("separator", "")](TensorSpan in) -> absl::StatusOr<HostTensors> {
        const HostTensor joined(DType::kString, shape);
        BERTH_RETURN_IF_ERROR(JoinSegments(in[0], in[1].ToIntegers(), separator, joined));
        return HostTensors{joined};
      });
}

}  // namespace

void AddNGramOps(OpTable& ops) {
  ops.Add("StringNGrams", 2, StringNGrams).Outputs("ngrams ngrams_splits");
  ops.Add("UnsortedSegmentJoin", 3, UnsortedSegmentJoin);
}

}  // namespace berth

#include "core/frontends/tensorflow/resources/datasets/sources.h"

#include <algorithm>
#include <utility>

#include "absl/numeric/int128.h"
#include "core/frontends/tensorflow/resources/host/random_words.h"

namespace berth {
namespace {

class RecordCursor {
 public:
  RecordCursor(HostTensor paths, const RecordFormat& format)
      : paths_(std::move(paths)), format_(format) {}

  Pulled operator()(Pull& pull) {
    while (index_ < paths_.elements()) {
      absl::StatusOr<std::optional<Record>> record = ReadRecord(pull.step());
      if (record.ok() && record->has_value()) {
        const HostTensor value(DType::kString, {});
        value.values<std::string>()[0] = std::move((*record)->value);
        return Element{value};
      }
      if (!IsInterruption(record.status())) {
        file_.reset();
        ++index_;
      }
      BERTH_RETURN_IF_ERROR(record.status());
    }
    return std::nullopt;
  }

  void Keep(Archive& archive) {
    archive(index_);
    archive.Require(index_ >= 0);
    RecordFile::Keep(archive, file_, format_);
  }

 private:
  absl::StatusOr<std::optional<Record>> ReadRecord(StepServices& step) {
    if (!file_) {
      BERTH_ASSIGN_OR_RETURN(RecordFile file,
                             RecordFile::Open(step, paths_.values<std::string>()[index_], format_));
      file_.emplace(std::move(file));
    }
    return file_->Next(step);
  }

  HostTensor paths_;
  RecordFormat format_;
  int64_t index_ = 0;
  std::optional<RecordFile> file_;
};

}  // namespace

Recipe FromElements(std::vector<Element> elements) {
  const auto shared = std::make_shared<const std::vector<Element>>(std::move(elements));
  return Indexed(std::ssize(*shared), [shared](int64_t i) { return (*shared)[i]; });
}

absl::StatusOr<Recipe> FromSlices(Element components) {
  BERTH_ASSIGN_OR_RETURN(const int64_t rows, CountRows(components));
  return Indexed(rows,
                 [components = std::move(components)](int64_t i) { return RowOf(components, i); });
}

absl::StatusOr<Recipe> FromRange(int64_t start, int64_t stop, int64_t step, DType dtype) {
  if (step == 0) return InvalidArgument("step must be a non-zero integer.");
  if (!IsNumeric(dtype)) return InvalidArgument("a range cannot have type ", dtype);
  const absl::int128 span = absl::int128(stop) - start + step - (step > 0 ? 1 : -1);
  const auto count = static_cast<int64_t>(std::clamp<absl::int128>(span / step, 0, INT64_MAX));
  Recipe recipe = Indexed(count, [start, step, dtype](int64_t i) {
    const auto value = static_cast<int64_t>(start + absl::int128(i) * step);
    return Element{HostTensor::FromIntegers(dtype, {}, {value})};
  });
  if (stop == INT64_MAX) recipe.cardinality = kInfiniteCardinality;  // enumerate() counts so.
  return recipe;
}

Recipe FromRandomWords(int64_t seed, int64_t seed2) {
  return {kInfiniteCardinality, [seed, seed2] {
            const auto advance = [](Pull&, RandomWords& words) -> Pulled {
              return Element{HostTensor::Scalar<int64_t>(words())};
            };
            return WithState(advance, RandomWords(seed, seed2));
          }};
}

absl::StatusOr<Recipe> FromRecords(HostTensor paths, const RecordFormat& format) {
  BERTH_RETURN_IF_ERROR(format.Validate());
  return Recipe{kUnknownCardinality,
                [paths = std::move(paths), format] { return RecordCursor(paths, format); }};
}

}  // namespace berth

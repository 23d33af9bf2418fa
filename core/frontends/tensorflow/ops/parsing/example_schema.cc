// The part of example_parser.h that reads no records.

#include "core/frontends/tensorflow/ops/parsing/example_parser.h"

namespace berth {
namespace {

absl::Status ValidateGroup(const FeatureGroup& group, bool first_size_may_vary) {
  for (const auto* features : {&group.sparse, &group.dense, &group.ragged}) {
    for (const FeatureSpec& feature : *features) {
      BERTH_REQUIRE(feature.dtype == DType::kFloat32 || feature.dtype == DType::kInt64 ||
                        feature.dtype == DType::kString,
                    "feature ", Quoted(feature.key), " must be float32, int64 or string, not ",
                    feature.dtype);
      BERTH_REQUIRE(IsInteger(feature.splits_type), "row splits must be integers");
      const bool varies = first_size_may_vary && !feature.shape.empty() && feature.shape[0] == -1;
      BERTH_RETURN_IF_ERROR(
          ValidateShape(absl::MakeConstSpan(feature.shape).subspan(varies ? 1 : 0)));
    }
  }
  return absl::OkStatus();
}

// `outer` are the axes before a feature's own: that of the records, and that of a list.
void AppendTypes(const FeatureGroup& group, const Shape& outer, const Shape* lengths, int splits,
                 std::vector<Type>& types) {
  for (int part = 0; part < 3; ++part) {
    for (const FeatureSpec& feature : group.sparse) {
      types.push_back(SparseTypes(feature.dtype, std::ssize(outer) + 1)[part]);
    }
  }
  for (const FeatureSpec& feature : group.dense) {
    Shape shape = outer;
    shape.insert(shape.end(), feature.shape.begin(), feature.shape.end());
    types.push_back(Type::Declared(feature.dtype, {shape}));
  }
  if (lengths != nullptr) {
    types.insert(types.end(), group.dense.size(), Type::Tensor(DType::kInt64, *lengths));
  }
  for (int part = 0; part <= splits; ++part) {
    for (const FeatureSpec& feature : group.ragged) {
      types.push_back(Type::OpenTensor(part == 0 ? feature.dtype : feature.splits_type));
    }
  }
}

// With no attribute for the shapes or the types of splits, the features have none.
absl::StatusOr<std::vector<FeatureSpec>> FeatureSpecs(OpContext& op,
                                                      const std::vector<std::string>& keys,
                                                      std::string_view types,
                                                      std::string_view shapes = {},
                                                      std::string_view splits_types = {}) {
  const size_t count = keys.size();
  const std::vector<DType> dtypes = op.Types(types);
  const auto dims = shapes.empty() ? std::vector(count, PartialShape{Shape{}}) : op.Shapes(shapes);
  const auto splits =
      splits_types.empty() ? std::vector(count, DType::kInt64) : op.Types(splits_types);
  BERTH_REQUIRE(dtypes.size() == count && dims.size() == count && splits.size() == count, "the ",
                count, " keys that go with ", types, " need as many types and shapes");
  std::vector<FeatureSpec> features;
  for (size_t i = 0; i < count; ++i) {
    BERTH_REQUIRE(dims[i].dims, "the rank of feature ", Quoted(keys[i]), " must be known");
    features.push_back({keys[i], dtypes[i], *dims[i].dims, false, splits[i]});
  }
  return features;
}

}  // namespace

absl::Status ExampleSchema::Validate() const {
  BERTH_RETURN_IF_ERROR(ValidateGroup(context, true));
  return ValidateGroup(lists, false);
}

std::vector<Type> ExampleSchema::ResultTypes(const Shape& records) const {
  std::vector<Type> types;
  AppendTypes(context, records, nullptr, 1, types);
  Shape steps = records;
  steps.push_back(-1);
  AppendTypes(lists, steps, gives_lengths ? &records : nullptr, 2, types);
  return types;
}

absl::StatusOr<FeatureGroup> FeatureGroupOf(OpContext& op, const FeatureKeys& keys,
                                            const std::string& prefix,
                                            std::string_view dense_types) {
  FeatureGroup group;
  BERTH_ASSIGN_OR_RETURN(group.sparse, FeatureSpecs(op, keys.sparse, prefix + "sparse_types"));
  BERTH_ASSIGN_OR_RETURN(group.dense,
                         FeatureSpecs(op, keys.dense, dense_types, prefix + "dense_shapes"));
  BERTH_ASSIGN_OR_RETURN(group.ragged, FeatureSpecs(op, keys.ragged, prefix + "ragged_value_types",
                                                    {}, prefix + "ragged_split_types"));
  return group;
}

}  // namespace berth

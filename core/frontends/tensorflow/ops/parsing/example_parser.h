#pragma once

#include <string>
#include <vector>

#include "core/frontends/tensorflow/ops/host_op.h"

namespace berth {

struct FeatureSpec {
  std::string key;
  DType dtype = DType::kInvalid;
  Shape shape = {};                   // Dense. A first size of -1 is padded to the longest.
  bool may_be_missing = false;        // A dense feature list.
  DType splits_type = DType::kInt64;  // Ragged.
};

struct FeatureGroup {
  std::vector<FeatureSpec> sparse;
  std::vector<FeatureSpec> dense;
  std::vector<FeatureSpec> ragged;
};

// What to take from Example or SequenceExample records.
//
// Results come for the context and then for the lists. Each has the indices of all its sparse
// features, their values, their shapes, the dense features, the lengths of dense lists, the values
// of the ragged features, and their splits, outermost first.
struct ExampleSchema {
  FeatureGroup context;
  FeatureGroup lists;
  bool gives_lengths = true;

  absl::Status Validate() const;

  // For a scalar or a vector of records.
  std::vector<Type> ResultTypes(const Shape& records) const;
};

// `defaults` has a tensor for each dense feature of the context: its value where it is missing,
// nothing if it is required, or the padding of one that varies. Errors give a record's entry of
// `names`, if it has one. REQUIRES: the schema is valid.
absl::StatusOr<HostTensors> ParseExamples(const ExampleSchema& schema, const HostTensor& records,
                                          TensorSpan defaults,
                                          absl::Span<const std::string> names = {});

struct FeatureKeys {
  std::vector<std::string> sparse = {};
  std::vector<std::string> dense = {};
  std::vector<std::string> ragged = {};
};

// The features that a node describes in `dense_types` and the attributes that start with `prefix`.
absl::StatusOr<FeatureGroup> FeatureGroupOf(OpContext& op, const FeatureKeys& keys,
                                            const std::string& prefix,
                                            std::string_view dense_types);

}  // namespace berth

#pragma once

#include <bitset>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/tensor/dtype.h"

namespace berth {

// Some of the optimizing passes.
using PassSet = std::bitset<16>;

// From names such as "fuse_maps", with commas between them. An error lists all the names.
absl::StatusOr<PassSet> ParsePasses(std::string_view names);

// What float32 matrix products and convolutions may give up for speed.
struct ProductPrecision {
  bool allow_tf32 = false;
  DType dtype = DType::kFloat32;  // Their operands are cast to it, and their results back.
};

struct CompileOptions {
  PassSet disabled_passes = {};
  ProductPrecision precision = {};
  bool verifies_each_pass = false;  // And not only the finished program.
  bool ignore_bad_indices = false;
  bool assume_initialized = false;  // For a forecast: the program is not to be run.
  bool fetches_objects = false;     // For a function's call: results need not be tensors.
  bool keeps_live_values = false;   // For a partial run: `next` is set at the end too.
};

}  // namespace berth

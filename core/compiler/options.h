#pragma once

#include <bitset>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace berth {

// Some of the optimizing passes.
using PassSet = std::bitset<16>;

// From names such as "fuse_maps", with commas between them. An error lists all the names.
absl::StatusOr<PassSet> ParsePasses(std::string_view names);

struct CompilerOptions {
  PassSet disabled_passes = {};
  bool verifies_each_pass = false;  // And not only before and after buffers are assigned.
  bool allow_tf32 = false;
  int64_t budget_bytes = 0;  // Unless 0, what the live tensors of the step should stay under.
};

}  // namespace berth

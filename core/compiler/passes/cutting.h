// One operation as several, each of which takes some rows of a large value.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/ir/module.h"

namespace berth {

// Where values are cut, whatever the width of their rows. A part is a range of row-major positions.
struct Cuts {
  // Of a stack of matrices, into parts of about `bytes`.
  static Cuts Of(const Layout& matrices, int64_t bytes);

  int parts() const { return static_cast<int>(bounds.size()) - 1; }

  // Whether a value of so many elements has whole rows, and then the range of one of its parts.
  bool Fit(int64_t elements) const { return elements % bounds.back() == 0; }
  std::pair<int64_t, int64_t> RangeOf(int part, int64_t elements) const {
    const int64_t width = elements / bounds.back();
    return {bounds[part] * width, bounds[part + 1] * width};
  }

  bool operator==(const Cuts&) const = default;

  std::vector<int64_t> bounds;  // In rows, from 0 to their number.
};

// The share of an operation in one part. Its operands pick from the same values as the whole
// operation's, and its results have yet to be given values.
struct Share {
  enum class Role : uint8_t {
    kPart,       // Its results are that part of the whole ones.
    kFirstTerm,  // Its result is the next stretch of the whole one, once the terms after it are
                 // added.
    kNextTerm,
  };

  Operation operation;
  Role role = Role::kPart;
  int64_t first_index = 0;  // Of a Gather: what to take from its indices.
};

// The share that reads just that part of operand `lead`, or with -1 makes that part of a product.
// Nothing if the operation cannot be cut so.
std::optional<Share> ShareOf(const Module& module, const Operation& operation, int lead,
                             const Cuts& cuts, int part);

}  // namespace berth

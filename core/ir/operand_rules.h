// The rules of primitive.h as code, for the verifiers of modules and of programs.
#pragma once

#include <string_view>

#include "absl/container/inlined_vector.h"
#include "core/ir/primitive.h"

namespace berth {

// What is wrong, or empty.
using Flaw = std::string_view;

using LayoutList = absl::InlinedVector<const Layout*, 8>;

// Checks the number, types, shapes and strides of a primitive's operands.
Flaw CheckOperands(const Primitive& primitive, const LayoutList& inputs, const LayoutList& outputs);

// The positions [begin, end) between which the elements of a layout lie.
struct Reach {
  int64_t begin;
  int64_t end;
};

// REQUIRES: the layout is not empty.
Reach ReachOf(int64_t offset, const Layout& layout);

}  // namespace berth

#pragma once

#include <cstdint>

#include "core/ir/builder/builder.h"

namespace berth {

// What a storage holds at one point of a recording. PyTorch's views and in-place ops become values
// here, so nothing after it knows of aliases.
//
// The client's strides say which element is which, but not where it lies: a value keeps the layout
// that its op gave it for as long as strides over that can express the views.
class SlotContents {
 public:
  // The elements of `contents` in row-major order are those of the storage.
  explicit SlotContents(Value contents) : contents_(std::move(contents)) {}

  // REQUIRES, for both: the view has elements, no negative stride, and lies within the storage.
  Value Read(const Layout& view, int64_t offset);

  // `value` has the view's type and shape.
  void Write(const Layout& view, int64_t offset, const Value& value);

  // All of it, as a vector of `dtype`.
  Value Flat(DType dtype) const;

 private:
  Value contents_;
};

}  // namespace berth

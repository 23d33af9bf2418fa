#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "core/builder/type.h"
#include "core/program/program.h"

namespace berth {

class Builder;

// A value of the program being built: a tensor of known shape, or something with a Type. Values
// never change. An invalid value is the result of an error that its builder has recorded, and
// every function gives an invalid value for one.
class Value {
 public:
  Value() = default;
  explicit Value(Builder* builder) : builder_(builder) {}
  Value(Builder* builder, View view) : builder_(builder), view_(std::move(view)) {}
  Value(Builder* builder, BufferId slot, Type type)
      : builder_(builder), view_{slot}, type_(std::make_shared<const Type>(std::move(type))) {}

  // REQUIRES: the value is not default-constructed.
  Builder& builder() const { return *builder_; }

  bool valid() const { return view_.buffer >= 0 || type_ != nullptr; }
  bool is_tensor() const { return view_.buffer >= 0 && type_ == nullptr; }

  // Of a tensor. Anything else has type kInvalid and rank 0.
  DType dtype() const { return view_.layout.dtype; }
  const Shape& shape() const { return view_.layout.shape; }
  int rank() const { return view_.layout.rank(); }
  int64_t elements() const { return view_.layout.elements(); }

  // The size of an axis; a negative one counts from the end. 1 if there is no such axis.
  int64_t dim(int64_t axis) const {
    if (axis < 0) axis += rank();
    return axis >= 0 && axis < rank() ? shape()[axis] : 1;
  }

  // The tensor's elements or the object's slot. A resource needs neither.
  const View& view() const { return view_; }

  // Null for a tensor.
  const Type* object_type() const { return type_.get(); }
  bool Is(Type::Kind kind) const { return type_ != nullptr && type_->kind == kind; }

  // "float32[2,3]", "a resource".
  std::string Describe() const;

 private:
  Builder* builder_ = nullptr;
  View view_;
  std::shared_ptr<const Type> type_;
};

}  // namespace berth

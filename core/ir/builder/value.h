#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "core/ir/builder/type.h"
#include "core/ir/module.h"

namespace berth {

class Builder;

// Of a tensor in a loop that makes it longer in each iteration. Its shape is that of the last one,
// and until then the end of each growing axis is padding.
struct Growth {
  Dims slopes;  // What each axis gains in an iteration.
  bool has_zero_padding = false;
};

// A value of the module being built: a tensor of known shape, or something with a Type. Values
// never change. An invalid value is the result of an error that its builder has recorded, and
// every function gives an invalid value for one.
class Value {
 public:
  Value() = default;
  explicit Value(Builder* builder) : builder_(builder) {}
  Value(Builder* builder, Access access) : builder_(builder), access_(std::move(access)) {}
  Value(Builder* builder, ValueId box, Type type)
      : builder_(builder), access_{box}, type_(std::make_shared<const Type>(std::move(type))) {}

  // REQUIRES: the value is not default-constructed.
  Builder& builder() const { return *builder_; }

  bool valid() const { return access_.value >= 0 || type_ != nullptr; }
  bool is_tensor() const { return access_.value >= 0 && type_ == nullptr; }

  // Of a tensor. Anything else has type kInvalid and rank 0.
  DType dtype() const { return access_.layout.dtype; }
  const Shape& shape() const { return access_.layout.shape; }
  int rank() const { return access_.layout.rank(); }
  int64_t elements() const { return access_.layout.elements(); }

  // The size of an axis; a negative one counts from the end. 1 if there is no such axis.
  int64_t dim(int64_t axis) const {
    if (axis < 0) axis += rank();
    return axis >= 0 && axis < rank() ? shape()[axis] : 1;
  }

  // The tensor's elements or the object's box. A resource needs neither.
  const Access& access() const { return access_; }

  // Of a *padded* tensor, the size of whose first axis is only a bound: the int32 scalar that says
  // how many rows count. The others hold anything. Null for any other value. No function of the
  // builder heeds or keeps this, but for those in padding.h.
  const Value* rows() const { return rows_.get(); }
  Value WithRows(const Value& rows) const {
    Value padded = *this;
    padded.rows_ = std::make_shared<const Value>(rows);
    return padded;
  }

  // Null unless it is padded in that other way, which no function of the builder heeds or keeps.
  const Growth* growth() const { return growth_.get(); }
  Value WithGrowth(std::shared_ptr<const Growth> growth) const {
    Value growing = *this;
    growing.growth_ = std::move(growth);
    return growing;
  }

  bool is_padded() const { return rows_ != nullptr || growth_ != nullptr; }

  // Null for a tensor.
  const Type* object_type() const { return type_.get(); }
  bool Is(Type::Kind kind) const { return type_ != nullptr && type_->kind == kind; }

  // "float32[2,3]", "a resource".
  std::string Describe() const;

 private:
  Builder* builder_ = nullptr;
  Access access_;
  std::shared_ptr<const Type> type_;
  std::shared_ptr<const Value> rows_;
  std::shared_ptr<const Growth> growth_;
};

}  // namespace berth

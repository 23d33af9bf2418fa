#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/datum.h"
#include "core/ir/resource.h"

namespace berth {

// What the compiler knows of a Datum. Types form a lattice under Join, from kNothing to kAnything.
struct Type {
  enum class Kind : uint8_t {
    kNothing,    // No value has been seen yet.
    kTensor,     // dtype, shape (complete, or of unknown rank), perhaps constant.
    kResource,   // A handle to `resource`.
    kReference,  // A reference edge from the variable `resource`.
    kList,       // A TensorList: dtype, the declared element shape, length, parts[0] its elements.
    kOptional,   // parts: what it holds if it holds anything. None has no parts.
    kArray,      // A TensorArray or a stack, made at `site`.
    kOpaque,     // An object that only host instructions look into, such as a dataset.
    kAnything,
  };

  Kind kind = Kind::kNothing;
  DType dtype = DType::kInvalid;
  PartialShape shape = {};
  HostTensor constant = {};
  std::shared_ptr<Resource> resource = nullptr;
  int64_t length = -1;  // -1 if not known.
  std::string site = {};
  std::vector<Type> parts = {};

  static Type Tensor(DType dtype, Shape shape) {
    return {Kind::kTensor, dtype, {std::move(shape)}};
  }

  // A tensor whose shape is known only once it has been computed.
  static Type OpenTensor(DType dtype) { return {Kind::kTensor, dtype}; }

  // A tensor of that shape if it is complete, else an open one.
  static Type Declared(DType dtype, const PartialShape& shape) {
    return shape.IsComplete() ? Type{Kind::kTensor, dtype, shape} : OpenTensor(dtype);
  }

  static Type Opaque() { return {Kind::kOpaque}; }

  // The most that `datum` tells of itself, short of its contents.
  static Type Of(const Datum& datum);

  // Whether the compiler must see the value before it can go on. That cuts the program.
  bool IsOpen() const { return kind == Kind::kAnything || (kind == Kind::kTensor && !shape.dims); }

  // Appends bytes that are equal exactly when the types are.
  void AppendKey(std::string& key) const;

  bool operator==(const Type&) const = default;
};

// The most precise type that covers both.
Type Join(const Type& a, const Type& b);

// An object that knows its type better than kOpaque.
class TypedObject : public Object {
 public:
  virtual Type type() const = 0;
};

}  // namespace berth

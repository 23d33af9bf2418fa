// Complex numbers, computed as their parts. The functions of elementwise.h, movement.h and
// algebra.h take them too, and come here.
#pragma once

#include "core/ir/builder/builder.h"

namespace berth {

// These take real numbers too.
Value RealPart(const Value& z);
Value ImaginaryPart(const Value& z);
Value Conjugate(const Value& z);
Value Magnitude(const Value& z);
Value Angle(const Value& z);

// The parts broadcast, and are both float32 or both float64.
Value MakeComplex(const Value& real, const Value& imaginary);

// With a last axis of the two parts, and back.
Value ToParts(const Value& z);
Value FromParts(const Value& parts);

// A ScalarOp of one or two complex tensors of one type.
Value ComplexFunction(ScalarOp op, absl::Span<const Value> arguments);

// The running product along an axis.
Value RunningComplexProduct(Value z, int64_t axis);

}  // namespace berth

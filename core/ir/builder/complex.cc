#include "core/ir/builder/complex.h"

#include <cmath>

#include "core/ir/builder/elementwise.h"
#include "core/ir/builder/movement.h"

namespace berth {
namespace {

// A complex tensor whose parts are values of their own, so that formulas fuse.
struct Planes {
  Value re;
  Value im;
};

Planes PlanesOf(const Value& z) {
  const Value parts = ToParts(z);
  return {Pick(parts, z.rank(), 0), Pick(parts, z.rank(), 1)};
}

Planes Plus(const Planes& a, const Planes& b) { return {a.re + b.re, a.im + b.im}; }
Planes Minus(const Planes& a, const Planes& b) { return {a.re - b.re, a.im - b.im}; }
Planes Shifted(const Planes& z, double real) { return {z.re + real, z.im}; }
Planes Negated(const Planes& z) { return {-z.re, -z.im}; }
Planes TimesI(const Planes& z) { return {-z.im, z.re}; }
Planes OverI(const Planes& z) { return {z.im, -z.re}; }

Planes Times(const Planes& a, const Planes& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

// The divisor is scaled first, so that its square cannot overflow.
Planes Over(const Planes& a, const Planes& b) {
  const Value larger = Max(Abs(b.re), Abs(b.im));
  const Value is_zero = Equal(larger, 0);
  const Planes unit = {Select(is_zero, 1, b.re / larger), Select(is_zero, 0, -b.im / larger)};
  const Value size = (Square(unit.re) + Square(unit.im)) * larger;
  const Planes product = Times(a, unit);
  return {product.re / size, product.im / size};
}

Planes Inverse(const Planes& z) {
  Builder& builder = z.re.builder();
  return Over({builder.Scalar(z.re.dtype(), 1), builder.Scalar(z.re.dtype(), 0)}, z);
}

Value Hypotenuse(const Planes& z) {
  const Value larger = Max(Abs(z.re), Abs(z.im));
  const Value ratio = Min(Abs(z.re), Abs(z.im)) / larger;
  return larger * Sqrt(Square(Select(Equal(ratio, ratio), ratio, 0)) + 1);
}

Value ArgumentOf(const Planes& z) { return Binary(ScalarOp::kAtan2, z.im, z.re); }
Value Sine(const Value& x) { return Unary(ScalarOp::kSin, x); }
Value Cosine(const Value& x) { return Unary(ScalarOp::kCos, x); }

Planes Exponential(const Planes& z) {
  const Value size = Exp(z.re);
  return {size * Cosine(z.im), Select(Equal(z.im, 0), z.im, size * Sine(z.im))};
}

Planes ExponentialLessOne(const Planes& z) {
  return {Unary(ScalarOp::kExpm1, z.re) * Cosine(z.im) - 2 * Square(Sine(z.im / 2)),
          Exponential(z).im};
}

Planes Logarithm(const Planes& z) { return {Log(Hypotenuse(z)), ArgumentOf(z)}; }

Planes LogarithmOfOnePlus(const Planes& z) {
  const Planes far = Logarithm(Shifted(z, 1));
  return {Select(Hypotenuse(z) < 0.5, Log1p(z.re * (z.re + 2) + Square(z.im)) / 2, far.re), far.im};
}

// The sign of a zero chooses the side of the cut.
Planes Root(const Planes& z) {
  const Value larger = Sqrt(Hypotenuse(z) / 2 + Abs(z.re) / 2);
  const Value smaller = Select(Equal(larger, 0), 0, Abs(z.im) / larger / 2);
  const Value im = Select(z.re < 0, larger, smaller);
  return {Select(z.re < 0, smaller, larger), Select((z.im < 0) | (1 / z.im < 0), -im, im)};
}

Planes HyperbolicSine(const Planes& z) {
  return {Unary(ScalarOp::kSinh, z.re) * Cosine(z.im), Unary(ScalarOp::kCosh, z.re) * Sine(z.im)};
}

Planes HyperbolicCosine(const Planes& z) {
  return {Unary(ScalarOp::kCosh, z.re) * Cosine(z.im), Unary(ScalarOp::kSinh, z.re) * Sine(z.im)};
}

Planes HyperbolicTangent(const Planes& z) {
  const Value real = Tanh(z.re);
  const Value imaginary = Unary(ScalarOp::kTan, z.im);
  return Over({real, imaginary}, {z.re.builder().Scalar(z.re.dtype(), 1), real * imaginary});
}

// Kahan's forms, which keep their digits near 0 and on the cuts.
Planes InverseSine(const Planes& z) {
  const Planes below = Root(Shifted(Negated(z), 1));
  const Planes above = Root(Shifted(z, 1));
  return {Binary(ScalarOp::kAtan2, z.re, Times(below, above).re),
          Unary(ScalarOp::kAsinh, below.re * above.im - below.im * above.re)};
}

Planes InverseCosine(const Planes& z) {
  return {2 * Binary(ScalarOp::kAtan2, Root(Shifted(Negated(z), 1)).re, Root(Shifted(z, 1)).re),
          -InverseSine(z).im};
}

Planes InverseHyperbolicCosine(const Planes& z) {
  const Planes below = Root(Shifted(z, -1));
  const Planes above = Root(Shifted(z, 1));
  return {Unary(ScalarOp::kAsinh, below.re * above.re + below.im * above.im),
          2 * Binary(ScalarOp::kAtan2, below.im, above.re)};
}

Planes InverseHyperbolicTangent(const Planes& z) {
  const Planes twice = Minus(LogarithmOfOnePlus(z), LogarithmOfOnePlus(Negated(z)));
  return {twice.re / 2, twice.im / 2};
}

Planes Raised(const Planes& z, const Planes& power) {
  const Planes usual = Exponential(Times(power, Logarithm(z)));
  const Value is_zero = Equal(z.re, 0) & Equal(z.im, 0);
  const Value at_zero = Cast(Equal(power.re, 0) & Equal(power.im, 0), z.re.dtype());
  return {Select(is_zero, at_zero, usual.re), Select(is_zero, 0, usual.im)};
}

std::optional<Planes> FunctionOfPlanes(ScalarOp op, const Planes& a, const Planes& b) {
  switch (op) {
    case ScalarOp::kNeg:
      return Negated(a);
    case ScalarOp::kSqrt:
      return Root(a);
    case ScalarOp::kRsqrt:
      return Inverse(Root(a));
    case ScalarOp::kExp:
      return Exponential(a);
    case ScalarOp::kExpm1:
      return ExponentialLessOne(a);
    case ScalarOp::kLog:
      return Logarithm(a);
    case ScalarOp::kLog1p:
      return LogarithmOfOnePlus(a);
    case ScalarOp::kSin:
      return OverI(HyperbolicSine(TimesI(a)));
    case ScalarOp::kCos:
      return HyperbolicCosine(TimesI(a));
    case ScalarOp::kTan:
      return OverI(HyperbolicTangent(TimesI(a)));
    case ScalarOp::kAsin:
      return InverseSine(a);
    case ScalarOp::kAcos:
      return InverseCosine(a);
    case ScalarOp::kAtan:
      return OverI(InverseHyperbolicTangent(TimesI(a)));
    case ScalarOp::kSinh:
      return HyperbolicSine(a);
    case ScalarOp::kCosh:
      return HyperbolicCosine(a);
    case ScalarOp::kTanh:
      return HyperbolicTangent(a);
    case ScalarOp::kAsinh:
      return OverI(InverseSine(TimesI(a)));
    case ScalarOp::kAcosh:
      return InverseHyperbolicCosine(a);
    case ScalarOp::kAtanh:
      return InverseHyperbolicTangent(a);
    case ScalarOp::kSigmoid:
      return Inverse(Shifted(Exponential(Negated(a)), 1));
    case ScalarOp::kAdd:
      return Plus(a, b);
    case ScalarOp::kSub:
      return Minus(a, b);
    case ScalarOp::kMul:
      return Times(a, b);
    case ScalarOp::kDiv:
      return Over(a, b);
    case ScalarOp::kPow:
      return Raised(a, b);
    default:
      return std::nullopt;
  }
}

}  // namespace

Value RealPart(const Value& z) { return IsComplex(z.dtype()) ? PlanesOf(z).re : z; }

Value ImaginaryPart(const Value& z) {
  return IsComplex(z.dtype()) ? PlanesOf(z).im : z.builder().Zeros(z.dtype(), z.shape());
}

Value Conjugate(const Value& z) {
  if (!IsComplex(z.dtype())) return z;
  const Planes planes = PlanesOf(z);
  return MakeComplex(planes.re, -planes.im);
}

Value Magnitude(const Value& z) { return IsComplex(z.dtype()) ? Hypotenuse(PlanesOf(z)) : Abs(z); }
Value Angle(const Value& z) { return ArgumentOf({RealPart(z), ImaginaryPart(z)}); }

Value MakeComplex(const Value& real, const Value& imaginary) {
  const Shape shape = BroadcastShapes(real.shape(), imaginary.shape()).value_or(real.shape());
  return FromParts(
      Stack({BroadcastTo(real, shape), BroadcastTo(imaginary, shape)}, std::ssize(shape)));
}

Value ToParts(const Value& z) {
  // What a broadcast repeats is not copied.
  Value distinct = z;
  for (int axis = 0; axis < z.rank(); ++axis) {
    if (z.dim(axis) > 1 && z.access().layout.strides[axis] == 0)
      distinct = Narrow(distinct, axis, 0, 1);
  }
  Shape shape = z.shape();
  shape.push_back(2);
  return BroadcastTo(Bitcast(distinct, PartType(z.dtype())), shape);
}

Value FromParts(const Value& parts) {
  if (parts.dtype() == DType::kFloat32) return Bitcast(parts, DType::kComplex64);
  if (parts.dtype() == DType::kFloat64) return Bitcast(parts, DType::kComplex128);
  return parts.builder().Fail(
      InvalidArgument("a complex number cannot have parts of type ", parts.dtype()));
}

Value ComplexFunction(ScalarOp op, absl::Span<const Value> arguments) {
  Builder& builder = arguments[0].builder();
  const DType dtype = arguments[0].dtype();
  if (arguments.back().dtype() != dtype) {
    return builder.Fail(
        InvalidArgument("the types ", dtype, " and ", arguments.back().dtype(), " differ"));
  }
  const Planes a = PlanesOf(arguments[0]);
  const Planes b = arguments.size() == 1 ? a : PlanesOf(arguments[1]);
  if (op == ScalarOp::kEqual) return Equal(a.re, b.re) & Equal(a.im, b.im);
  if (op == ScalarOp::kNotEqual) return NotEqual(a.re, b.re) | NotEqual(a.im, b.im);
  if (op == ScalarOp::kAbs) return Cast(Hypotenuse(a), dtype);
  if (const std::optional<Planes> result = FunctionOfPlanes(op, a, b))
    return MakeComplex(result->re, result->im);
  return builder.Fail(InvalidArgument(ScalarOpName(op), " does not take ", dtype));
}

// Each round doubles the length of the prefixes that are complete.
Value RunningComplexProduct(Value z, int64_t axis) {
  const int64_t length = z.dim(axis);
  for (int64_t distance = 1; distance < length; distance *= 2) {
    const Value later =
        Narrow(z, axis, distance, length - distance) * Narrow(z, axis, 0, length - distance);
    z = Concat({Narrow(z, axis, 0, distance), later}, axis);
  }
  return z;
}

}  // namespace berth

#include "core/frontends/tensorflow/ops/math/special_functions.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/ir/kernel_math/scalar_math.h"

namespace berth::special {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr int kMaxTerms = 20000;

struct Fraction {
  double numerator = 0;
  double denominator = 0;
};

// 1 / (first + n1 / (d1 + n2 / (d2 + ...))) by Lentz's method, where term(i) is {ni, di}.
template <typename Term>
double ContinuedFraction(double first, Term term) {
  const auto nonzero = [](double x) { return std::abs(x) < 1e-300 ? 1e-300 : x; };
  double value = nonzero(first);
  double upper = value;
  double lower = 0;
  for (int i = 1; i < kMaxTerms; ++i) {
    const Fraction next = term(i);
    lower = 1 / nonzero(next.denominator + next.numerator * lower);
    upper = nonzero(next.denominator + next.numerator / upper);
    value *= upper * lower;
    if (!(std::abs(upper * lower - 1) > kEpsilon)) break;
  }
  return 1 / value;
}

// The series converges quickly for the lower tail, the continued fraction for the upper.
bool UsesSeries(double a, double x) { return x < a + 1; }

// x times the density of Gamma(a, 1) at x.
double GammaFactor(double a, double x) { return std::exp(a * std::log(x) - x - scalar::Lgamma(a)); }

// P(a, x) or Q(a, x), over GammaFactor.
double TailRatio(double a, double x, bool lower) {
  if (!lower) {
    return ContinuedFraction(x + 1 - a,
                             [&](int i) { return Fraction{i * (a - i), x + 1 - a + 2 * i}; });
  }
  double term = 1 / a;
  double sum = term;
  for (int i = 1; i < kMaxTerms && term > sum * kEpsilon; ++i) {
    term *= x / (a + i);
    sum += term;
  }
  return sum;
}

double GammaTail(double a, double x, bool lower) {
  if (!(a > 0 && x >= 0)) return kNan;
  if (x == kInfinity) return lower ? 1 : 0;
  const bool series = UsesSeries(a, x);
  const double tail = GammaFactor(a, x) * TailRatio(a, x, series);
  return series == lower ? tail : 1 - tail;
}

// dP(a, x) / da over GammaFactor. The ratio is smooth in a, so a five-point difference of it is
// good to about 11 digits.
double ShapeDerivativeRatio(double a, double x) {
  const bool series = UsesSeries(a, x);
  const auto ratio = [&](double shift) { return TailRatio(a + shift, x, series); };
  const double h = 1e-3 * std::fmin(a, std::sqrt(a));
  const double slope = (8 * (ratio(h) - ratio(-h)) - (ratio(2 * h) - ratio(-2 * h))) / (12 * h);
  const double derivative = slope + ratio(0) * (std::log(x) - scalar::Digamma(a));
  return series ? derivative : -derivative;
}

}  // namespace

double LowerGamma(double a, double x) { return x == 0 && a >= 0 ? 0 : GammaTail(a, x, true); }
double UpperGamma(double a, double x) { return GammaTail(a, x, false); }

double LowerGammaByShape(double a, double x) {
  if (!(a > 0 && x >= 0)) return kNan;
  return x == 0 ? 0 : GammaFactor(a, x) * ShapeDerivativeRatio(a, x);
}

double GammaSampleByShape(double a, double sample) {
  if (!(a > 0 && sample >= 0)) return kNan;
  return sample == 0 ? 0 : -sample * ShapeDerivativeRatio(a, sample);
}

double IncompleteBeta(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return kNan;
  const bool mirrored = x > (a + 1) / (a + b + 2);
  if (mirrored) {
    std::swap(a, b);
    x = 1 - x;
  }
  const double fraction = ContinuedFraction(1, [&](int i) {
    const int m = i / 2;
    const double numerator = i % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
    return Fraction{numerator * x / ((a + (i - 1)) * (a + i)), 1};
  });
  const double log_beta = scalar::Lgamma(a) + scalar::Lgamma(b) - scalar::Lgamma(a + b);
  const double tail = std::exp(a * std::log(x) + b * std::log1p(-x) - log_beta) * fraction / a;
  return mirrored ? 1 - tail : tail;
}

// Sums the first terms, and the rest by Euler and Maclaurin's formula.
double Zeta(double s, double q) {
  if (s == 1) return kInfinity;
  if (!(s > 1 && q > -kMaxTerms)) return kNan;
  if (q <= 0 && q == std::floor(q)) return std::fmod(s, 2) == 0 ? kInfinity : kNan;
  double sum = 0;
  const int terms = std::max(10, static_cast<int>(std::ceil(15 - std::min(q, 15.0))));
  for (int i = 0; i < terms; ++i) sum += std::pow(q + i, -s);
  q += terms;
  const double power = std::pow(q, -s);
  sum += power * (q / (s - 1) + 0.5);
  constexpr double kBernoulli[] = {1. / 6,  -1. / 30,     1. / 42, -1. / 30,
                                   5. / 66, -691. / 2730, 7. / 6};
  double factor = power * s / (2 * q);
  double k = 2;
  for (const double bernoulli : kBernoulli) {
    sum += bernoulli * factor;
    factor *= (s + k - 1) * (s + k) / ((k + 1) * (k + 2) * q * q);
    k += 2;
  }
  return sum;
}

double Polygamma(double n, double x) {
  if (n < 0 || n != std::floor(n)) return kNan;
  if (n == 0) return scalar::Digamma(x);
  return (std::fmod(n, 2) == 0 ? -1 : 1) * std::tgamma(n + 1) * Zeta(n + 1, x);
}

// Halley's method from the asymptotic guess for the tail.
double NormalQuantile(double p) {
  if (!(p > 0 && p < 1)) return p == 0 ? -kInfinity : p == 1 ? kInfinity : kNan;
  const double tail = std::fmin(p, 1 - p);
  const double root_two_pi = std::sqrt(2 * std::numbers::pi);
  const double square = -2 * std::log(tail);
  double x = -std::sqrt(std::fmax(square - 2 * std::log(root_two_pi * std::sqrt(square)), 0));
  for (int i = 0; i < 4; ++i) {
    const double error = std::erfc(-x / std::numbers::sqrt2) / 2 - tail;
    const double step = error * root_two_pi / std::exp(-x * x / 2);
    x -= step / (1 + x * step / 2);
  }
  return p > 0.5 ? -x : x;
}

double InverseErf(double x) {
  const double magnitude = -NormalQuantile((1 - std::abs(x)) / 2) / std::numbers::sqrt2;
  const double y = std::copysign(magnitude, x);
  // Near 0, forming 1 - |x| lost digits. One Newton step brings them back.
  return std::abs(x) < 0.5
             ? y - (std::erf(y) - x) * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi)
             : y;
}

// The power series near 0, and the asymptotic one beyond.
double ScaledBesselI(int order, double x) {
  const double z = std::abs(x);
  const bool near = z < 20;
  double term =
      near ? std::exp(-z) * (order == 0 ? 1 : z / 2) : 1 / std::sqrt(2 * std::numbers::pi * z);
  double sum = term;
  for (int k = 1; k < kMaxTerms && std::abs(term) > sum * kEpsilon; ++k) {
    term *= near ? z * z / (4.0 * k * (k + order))
                 : ((2.0 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * z);
    sum += term;
  }
  return order == 0 ? sum : std::copysign(sum, x);
}

}  // namespace berth::special

#pragma once

// Functions that statistics needs and the C++ library lacks. Each gives NaN outside its domain, and
// takes a bounded time.

namespace berth::special {

// The regularized incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x).
double LowerGamma(double a, double x);
double UpperGamma(double a, double x);

// dP(a, x) / da.
double LowerGammaByShape(double a, double x);

// How a sample of Gamma(a, 1) moves with `a` while its quantile stays.
double GammaSampleByShape(double a, double sample);

// The regularized incomplete beta function.
double IncompleteBeta(double a, double b, double x);

// Hurwitz's: the sum of (q + k)^-s over k >= 0.
double Zeta(double s, double q);

// Derivative number n of the digamma function.
double Polygamma(double n, double x);

// The inverses of the standard normal distribution function, and of erf.
double NormalQuantile(double p);
double InverseErf(double x);

// The modified Bessel function of the first kind, of order 0 or 1, times exp(-|x|).
double ScaledBesselI(int order, double x);

}  // namespace berth::special

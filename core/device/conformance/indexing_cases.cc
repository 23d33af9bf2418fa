// Gather, Scatter, Sort and Compact.

#include "core/device/conformance/cases.h"
#include "core/device/conformance/trial.h"

namespace berth::conformance {
namespace {

using enum DType;

// `count` indices into `rows` rows of `inner` elements.
struct Lookup {
  int64_t rows;
  int64_t count;
  int64_t inner;
};
constexpr Lookup kLookups[] = {{1, 1, 1}, {50, 3000, 1}, {9, 40, 3}, {100, 700, 130}, {3, 5, 2100}};

absl::Status Gathers(Device& device) {
  for (const DType index_type : kIndexTypes) {
    for (const DType dtype : kOneTypeOfEachSize) {
      for (const auto& [rows, count, inner] : kLookups) {
        const int64_t outer = inner < 100 ? 3 : 1;
        const KernelSpec spec{Gather{},
                              {Dense(dtype, {outer, rows, inner}), Dense(index_type, {count})},
                              {Dense(dtype, {outer, count, inner})}};
        BERTH_RETURN_IF_ERROR(Check(device, {spec, {Integers(1, 200), Integers(-1, rows)}}));
      }
    }
    for (const auto& [rows, count, inner] : kLookups) {
      const KernelSpec spec{Gather{},
                            {Dense(kFloat32, {3, rows, inner}), Dense(index_type, {count * 3}),
                             Dense(kFloat32, {count, 3})},
                            {Dense(kFloat32, {3, count, inner})}};
      BERTH_RETURN_IF_ERROR(
          Check(device, {spec, {Reals(1, 2), Integers(-1, rows), Reals(0, 1)}, {.epsilons = 2}}));
    }
    const KernelSpec spec{Gather{},
                          {Dense(kFloat32, {1, 8, 2}), Dense(index_type, {kEdgeCount})},
                          {Dense(kFloat32, {1, kEdgeCount, 2})}};
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {Reals(1, 2), Edges()}}));
  }
  return absl::OkStatus();
}

// Float results are exact only if updates apply in their order.
absl::Status CheckScatter(Device& device, Combiner combiner, DType dtype, DType index_type,
                          const Lookup& lookup, const Fill& indices) {
  const auto [rows, count, inner] = lookup;
  const KernelSpec spec{Scatter{combiner},
                        {Dense(index_type, {count}), Dense(dtype, {count, inner})},
                        {Dense(dtype, {rows, inner})}};
  return Check(device, {spec, {indices, Reals(-9, 9), Reals(-9, 9)}});
}

absl::Status Scatters(Device& device) {
  using enum Combiner;
  for (const Lookup& lookup : kLookups) {
    const Fill indices = Integers(-1, lookup.rows);
    for (const DType dtype : kOneTypeOfEachSize) {
      BERTH_RETURN_IF_ERROR(CheckScatter(device, kReplace, dtype, kInt32, lookup, indices));
    }
    BERTH_RETURN_IF_ERROR(CheckScatter(device, kSum, kFloat32, kInt64, lookup, indices));
    for (const DType index_type : kIndexTypes) {
      const Layout list = Dense(index_type, {lookup.count});
      const KernelSpec product{
          Scatter{kSum},
          {list, Dense(kFloat32, {7, lookup.inner}), list, Dense(kFloat32, {lookup.count})},
          {Dense(kFloat32, {lookup.rows, lookup.inner})}};
      const Fill numbers = Integers(-9, 9);
      BERTH_RETURN_IF_ERROR(
          Check(device, {product, {indices, numbers, Integers(-1, 7), numbers, numbers}}));
    }
  }
  for (const DType dtype : kNumericComputeTypes) {
    for (const Combiner combiner : {kSum, kProduct, kMin, kMax}) {
      BERTH_RETURN_IF_ERROR(
          CheckScatter(device, combiner, dtype, kInt32, {9, 40, 21}, Integers(0, 8)));
    }
  }
  // Long runs of one index, with whole numbers, whose sums are exact however they are grouped.
  for (const Combiner combiner : {kSum, kMax, kReplace}) {
    const KernelSpec spec{Scatter{combiner},
                          {Dense(kInt32, {5000}), Dense(kFloat32, {5000, 3})},
                          {Dense(kFloat32, {4, 3})}};
    BERTH_RETURN_IF_ERROR(
        Check(device, {spec, {Integers(-1, 3), Integers(-99, 99), Integers(-9, 9)}}));
  }
  return CheckScatter(device, kSum, kFloat32, kInt64, {8, kEdgeCount, 2}, Edges());
}

absl::Status CheckSort(Device& device, DType dtype, const Shape& shape, int64_t kept,
                       const Fill& fill) {
  const Shape result = {shape[0], kept};
  for (const bool descending : {false, true}) {
    const KernelSpec spec{
        Sort{descending}, {Dense(dtype, shape)}, {Dense(dtype, result), Dense(kInt64, result)}};
    BERTH_RETURN_IF_ERROR(Check(device, {spec, {fill}, {.signed_zeros = true}}));
  }
  return absl::OkStatus();
}

absl::Status Sorts(Device& device) {
  for (const DType dtype : kNumericComputeTypes) {
    BERTH_RETURN_IF_ERROR(CheckSort(device, dtype, {3, 100}, 100, Edges()));
    BERTH_RETURN_IF_ERROR(CheckSort(device, dtype, {5, 300}, 7, Integers(-20, 20)));
  }
  BERTH_RETURN_IF_ERROR(CheckSort(device, kFloat32, {4, 1}, 1, Reals(-1, 1)));
  BERTH_RETURN_IF_ERROR(CheckSort(device, kFloat32, {2000, 10}, 1, Integers(0, 5)));
  // A few of many, where the last ones are fewer than those that are kept.
  BERTH_RETURN_IF_ERROR(CheckSort(device, kFloat32, {2, 20483}, 60, Integers(-999, 999)));
  BERTH_RETURN_IF_ERROR(CheckSort(device, kFloat64, {3, 1100}, 5, Edges()));
  return CheckSort(device, kFloat32, {1, 20011}, 20011, Integers(-999, 999));
}

absl::Status Compacts(Device& device) {
  for (const int64_t size : {1, 63, 1025, 150001}) {
    for (const int64_t period : {1, 3, 1000}) {
      const KernelSpec spec{
          Compact{}, {Dense(kBool, {size})}, {Dense(kInt64, {(size + period - 1) / period})}};
      const Fill flags = [period](DType /*dtype*/, uint64_t /*seed*/, int64_t index) {
        return index % period == 0 ? 1U : 0U;
      };
      BERTH_RETURN_IF_ERROR(Check(device, {spec, {flags}}));
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<ConformanceCase> IndexingCases() {
  return {{"Gather", Gathers}, {"Scatter", Scatters}, {"Sort", Sorts}, {"Compact", Compacts}};
}

}  // namespace berth::conformance

#pragma once

// A team of threads combines each row. Where the reduced axes are the fast ones in memory its
// members are neighbors; where the kept ones are, neighbors belong to neighboring rows. Long rows
// are split over blocks. All of it follows from the layouts, so the order of every sum is fixed.

#include <vector>

#include "core/device/cuda/jit/module_cache.h"
#include "core/device/cuda/kernels/parameters.h"
#include "core/tensor/layout.h"

namespace berth::cuda {

// For rows of so many `packets`, which lie `across` memory or else along it.
ReduceParameters Distribute(int64_t rows, int64_t packets, bool across, int64_t resident_threads);

// Teams that merge the parts of each row.
ReduceParameters ForMerging(ReduceParameters parameters);

Grid GridOf(const ReduceParameters& parameters, int64_t splits);

// The cursor of the input that has most different elements.
int LargestInput(const std::vector<Layout>& cursors);

}  // namespace berth::cuda

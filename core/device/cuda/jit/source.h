#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/ir/primitive.h"

namespace berth::cuda {

// How kernels spell an element type: "float", "Float16".
std::string_view TypeName(DType dtype);

// The unsigned type of the same size, for kernels that only move elements.
std::string_view BitsName(DType dtype);

// "scalar::SumCombiner".
std::string CombinerName(Combiner combiner);

// "using NAME = TYPE;"
std::string Alias(std::string_view name, std::string_view type);

// The type of indices that go up to `greatest`. Its margin keeps small steps beyond from overflow.
constexpr bool FitsInt(int64_t greatest) { return greatest < (int64_t{1} << 31) - (1 << 24); }
constexpr std::string_view IndexName(bool fits_int) { return fits_int ? "int" : "Int64"; }

// A module's source: `declarations`, then kernels/`file`, which needs them, then `definitions`.
// Both are placed in namespace berth::cuda.
std::string ModuleSource(std::string_view file, std::string_view declarations,
                         std::string_view definitions = {});

// `source` with the text of each file that it includes in quotes. The result stands alone.
std::string ExpandIncludes(std::string_view source);

}  // namespace berth::cuda

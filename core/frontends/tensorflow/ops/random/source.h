#pragma once

#include <functional>
#include <string>

#include "core/frontends/tensorflow/ops/op_context.h"
#include "core/frontends/tensorflow/ops/op_table.h"
#include "core/frontends/tensorflow/ops/random/streams.h"

namespace berth {

// Most distributions have several ops, which differ only in where they get their stream.
enum class Source : uint8_t {
  kNode,       // (shape, parameters...), with the seeds as attributes.
  kSeed,       // (shape, seed, parameters...)
  kKey,        // (shape, key, counter, algorithm, parameters...)
  kGenerator,  // (state variable, algorithm, shape, parameters...)
};

// One such node, whatever its source.
struct Draw {
  OpContext& op;
  Source source;
  Shape shape;
  int first_parameter;

  // The stream for a result of so many elements. Call it once, after all of Builder::Known.
  Value Stream(int64_t elements) const;
};

// Adds an op of one source, which has `parameters` more inputs, and whose result `sample` gives.
void AddDistribution(OpTable& ops, std::string name, Source source, int parameters,
                     std::function<absl::StatusOr<Value>(const Draw& draw)> sample);

}  // namespace berth

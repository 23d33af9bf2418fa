#pragma once

#include <string>
#include <string_view>

#include "core/frontends/tensorflow/graph/graph.h"

namespace berth {

// 'Did you mean "a" or "b"?' with the nodes whose names are nearest to `name`, or "" if none is.
std::string SuggestNames(const Graph& graph, std::string_view name);

}  // namespace berth

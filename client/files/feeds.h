// The values of --feed and --shape.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/client.h"
#include "client/files/model.h"

namespace berth {

// Reads NAME=FILE.npy, NAME=FILE.npz (its only array, or the one called NAME), NAME=FILE.npz:ARRAY,
// NAME=LITERAL, or FILE.npz, which feeds each of its arrays by name. Values are converted to the
// dtype that the graph declares.
absl::StatusOr<std::vector<NamedTensor>> ReadFeeds(const std::vector<std::string>& arguments,
                                                   const Model& model);

// Reads NAME=32,100,88. "NAME=" is a scalar.
absl::StatusOr<CheckedStep::Placeholder> ReadShape(const std::string& argument, const Model& model);

}  // namespace berth

#pragma once

#include <string>

#include "core/frontends/tensorflow/resources/datasets/dataset.h"

namespace berth {

// The elements of `input`, which the first whole pass writes to the file "PREFIX.berth-cache", and
// later passes of any session read from there.
//
// The file is a TFRecord file whose first record names its format. Each other record is an element:
// a TensorProto of strings, two for each component. The first is "tensor" or "bundle", and the
// second a serialized TensorProto, which for a bundle again has serialized tensors as its strings.
Recipe CachedInFile(const DatasetPtr& input, const std::string& prefix);

}  // namespace berth

#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// WAV files, spectrograms and cepstral coefficients.
void AddAudioOps(OpTable& ops);

}  // namespace berth

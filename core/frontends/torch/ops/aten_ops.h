// ATen's ops by family. Names that start with "berth." are the client's own, for what ATen does in
// a way that cannot be recorded.
#pragma once

#include "core/frontends/torch/ops/aten_op.h"

namespace berth {

void AddAtenPointwise(AtenTable& ops);
void AddAtenReductions(AtenTable& ops);
void AddAtenIndexing(AtenTable& ops);
void AddAtenProducts(AtenTable& ops);
void AddAtenWindows(AtenTable& ops);
void AddAtenResampling(AtenTable& ops);
void AddAtenNormalization(AtenTable& ops);
void AddAtenSequences(AtenTable& ops);

// All of them.
const AtenTable& AtenOps();

}  // namespace berth

#pragma once

#include "core/ops/op_table.h"

// The parts of AddImageOps, one a source file.

namespace berth {

void AddColorOps(OpTable& ops);
void AddCropOps(OpTable& ops);
void AddDetectionOps(OpTable& ops);
void AddDrawingOps(OpTable& ops);
void AddGlimpseOps(OpTable& ops);
void AddProjectiveOps(OpTable& ops);
void AddRandomBoxOps(OpTable& ops);
void AddResizeOps(OpTable& ops);

}  // namespace berth

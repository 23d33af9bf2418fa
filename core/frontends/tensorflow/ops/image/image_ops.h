#pragma once

#include "core/frontends/tensorflow/ops/op_table.h"

namespace berth {

// Each is in the file of its name.
void AddColorOps(OpTable& ops);
void AddCropOps(OpTable& ops);
void AddDetectionOps(OpTable& ops);
void AddDrawingOps(OpTable& ops);
void AddGlimpseOps(OpTable& ops);
void AddProjectiveOps(OpTable& ops);
void AddRandomBoxOps(OpTable& ops);
void AddResizeOps(OpTable& ops);

// Resizing, cropping, warping, colors and the selection of boxes.
inline void AddImageOps(OpTable& ops) {
  AddColorOps(ops);
  AddCropOps(ops);
  AddDetectionOps(ops);
  AddDrawingOps(ops);
  AddGlimpseOps(ops);
  AddProjectiveOps(ops);
  AddRandomBoxOps(ops);
  AddResizeOps(ops);
}

}  // namespace berth

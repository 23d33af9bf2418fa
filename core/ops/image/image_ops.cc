#include "core/ops/image/image_ops.h"

#include "core/ops/image/families.h"

namespace berth {

void AddImageOps(OpTable& ops) {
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

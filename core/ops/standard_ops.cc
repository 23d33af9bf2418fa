#include "core/ops/standard_ops.h"

#include "absl/base/no_destructor.h"
#include "core/ops/array/array_ops.h"
#include "core/ops/audio/audio_ops.h"
#include "core/ops/coordination/coordination_ops.h"
#include "core/ops/data/data_ops.h"
#include "core/ops/files/file_ops.h"
#include "core/ops/flow/flow_ops.h"
#include "core/ops/host/host_ops.h"
#include "core/ops/image/image_ops.h"
#include "core/ops/linalg/linalg_ops.h"
#include "core/ops/math/math_ops.h"
#include "core/ops/nn/nn_ops.h"
#include "core/ops/random/random_ops.h"
#include "core/ops/sparse/sparse_ops.h"
#include "core/ops/training/training_ops.h"

namespace berth {

const OpTable& StandardOps() {
  static const absl::NoDestructor<OpTable> table([] {
    OpTable ops;
    AddArrayOps(ops);
    AddAudioOps(ops);
    AddCoordinationOps(ops);
    AddDataOps(ops);
    AddFileOps(ops);
    AddFlowOps(ops);
    AddHostOps(ops);
    AddImageOps(ops);
    AddLinalgOps(ops);
    AddMathOps(ops);
    AddNnOps(ops);
    AddRandomOps(ops);
    AddSparseOps(ops);
    AddTrainingOps(ops);
    return ops;
  }());
  return *table;
}

}  // namespace berth

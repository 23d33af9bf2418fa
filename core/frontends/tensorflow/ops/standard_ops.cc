#include "core/frontends/tensorflow/ops/standard_ops.h"

#include <mutex>

#include "absl/base/no_destructor.h"
#include "core/frontends/tensorflow/ops/array/array_ops.h"
#include "core/frontends/tensorflow/ops/audio/audio_ops.h"
#include "core/frontends/tensorflow/ops/codecs/image_file_ops.h"
#include "core/frontends/tensorflow/ops/coordination/coordination_ops.h"
#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/files/file_ops.h"
#include "core/frontends/tensorflow/ops/flow/flow_ops.h"
#include "core/frontends/tensorflow/ops/image/image_ops.h"
#include "core/frontends/tensorflow/ops/linalg/linalg_ops.h"
#include "core/frontends/tensorflow/ops/math/math_ops.h"
#include "core/frontends/tensorflow/ops/nn/nn_ops.h"
#include "core/frontends/tensorflow/ops/padded_forms.h"
#include "core/frontends/tensorflow/ops/parsing/parsing_ops.h"
#include "core/frontends/tensorflow/ops/queues/pipeline_ops.h"
#include "core/frontends/tensorflow/ops/random/random_ops.h"
#include "core/frontends/tensorflow/ops/sparse/sparse_ops.h"
#include "core/frontends/tensorflow/ops/strings/string_ops.h"
#include "core/frontends/tensorflow/ops/summaries/reporting_ops.h"
#include "core/frontends/tensorflow/ops/tables/table_ops.h"
#include "core/frontends/tensorflow/ops/training/training_ops.h"

namespace berth {

const OpTable& StandardOps() {
  static absl::NoDestructor<OpTable> table;
  static std::once_flag filled;
  // In place, since some of its ops refer to it.
  std::call_once(filled, [&ops = *table] {
    AddArrayOps(ops);
    AddAudioOps(ops);
    AddCollectiveOps(ops);
    AddCoordinationOps(ops);
    AddDataOps(ops);
    AddFileOps(ops);
    AddFlowOps(ops);
    AddStringOps(ops);
    AddParsingOps(ops);
    AddImageFileOps(ops);
    AddReportingOps(ops);
    AddPipelineOps(ops);
    AddTableOps(ops);
    AddImageOps(ops);
    AddLinalgOps(ops);
    AddMathOps(ops);
    AddNnOps(ops);
    AddRandomOps(ops);
    AddSessionOps(ops);
    AddSparseOps(ops);
    AddTrainingOps(ops);
    AddPaddedForms(ops);
  });
  return *table;
}

}  // namespace berth

#include "core/ops/host/host_ops.h"

#include "core/ops/host/families.h"

namespace berth {

void AddHostOps(OpTable& ops) {
  AddBucketOps(ops);
  AddConversionOps(ops);
  AddExampleOps(ops);
  AddImageFileOps(ops);
  AddLoggingOps(ops);
  AddQueueOps(ops);
  AddReaderOps(ops);
  AddRegexOps(ops);
  AddStringJoinOps(ops);
  AddSummaryOps(ops);
  AddTableOps(ops);
  AddTextOps(ops);
}

}  // namespace berth

#include "core/ops/host/host_ops.h"

#include "core/ops/host/families.h"

namespace berth {

void AddHostOps(OpTable& ops) {
  AddBucketOps(ops);
  AddConversionOps(ops);
  AddExampleOps(ops);
  AddImageFileOps(ops);
  AddLoggingOps(ops);
  AddNGramOps(ops);
  AddQueueOps(ops);
  AddReaderOps(ops);
  AddRegexOps(ops);
  AddStringJoinOps(ops);
  AddSummaryOps(ops);
  AddTableOps(ops);
  AddTextOps(ops);
  AddUnicodeOps(ops);
}

}  // namespace berth

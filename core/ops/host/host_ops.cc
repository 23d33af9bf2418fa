#include "core/ops/host/host_ops.h"

#include "core/ops/host/families.h"

namespace berth {

void AddHostOps(OpTable& ops) {
  AddLoggingOps(ops);
  AddRegexOps(ops);
  AddStringJoinOps(ops);
  AddSummaryOps(ops);
}

}  // namespace berth

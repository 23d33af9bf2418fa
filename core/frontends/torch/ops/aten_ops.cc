#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {

const AtenTable& AtenOps() {
  static const AtenTable* const table = [] {
    auto* ops = new AtenTable();
    for (const auto add :
         {AddAtenPointwise, AddAtenReductions, AddAtenIndexing, AddAtenProducts, AddAtenWindows,
          AddAtenResampling, AddAtenNormalization, AddAtenSequences}) {
      add(*ops);
    }
    return ops;
  }();
  return *table;
}

}  // namespace berth

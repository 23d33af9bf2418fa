#include "core/frontends/tensorflow/ops/random/source.h"

#include "core/frontends/tensorflow/ops/inputs.h"

namespace berth {
namespace {

int InputsBeforeParameters(Source source) {
  switch (source) {
    case Source::kNode:
      return 1;
    case Source::kSeed:
      return 2;
    case Source::kGenerator:
      return 3;
    default:
      return 4;
  }
}

}  // namespace

Value Draw::Stream(int64_t elements) const {
  switch (source) {
    case Source::kNode:
      return NodeStream(op, elements * kBlocksPerElement);
    case Source::kSeed:
      return SeededStream(op, 1);
    case Source::kKey:
      return KeyedStream(op, 1);
    default:
      return GeneratorStream(AdvanceGenerator(op, IndexInput(op, 1, 0),
                                              op.builder().Integer(DType::kInt64, elements)));
  }
}

void AddDistribution(OpTable& ops, std::string name, Source source, int parameters,
                     std::function<absl::StatusOr<Value>(const Draw& draw)> sample) {
  const int first = InputsBeforeParameters(source);
  OpDefinition& definition =
      ops.Add(std::move(name), first + parameters,
              [source, first, sample = std::move(sample)](OpContext& op) {
                const int sizes = source == Source::kGenerator ? 2 : 0;
                BERTH_REQUIRE(op.input(sizes).rank() == 1, "shape must be a vector, but is ",
                              op.input(sizes).Describe());
                BERTH_ASSIGN_OR_RETURN(Shape shape, op.KnownShape(sizes));
                BERTH_ASSIGN_OR_RETURN(Value result, sample({op, source, std::move(shape), first}));
                return op.Return(std::move(result));
              });
  if (source == Source::kNode) definition.Stateful();
  if (source == Source::kGenerator) definition.Updates({0});
}

}  // namespace berth

// The versions of the Example parsers differ only in where they keep their keys.

#include <algorithm>

#include "core/frontends/tensorflow/ops/parsing/example_parser.h"
#include "core/frontends/tensorflow/ops/parsing/parsing_ops.h"

namespace berth {
namespace {

using Keys = std::vector<std::string>;

// Takes the keys from one input after another.
class KeyInputs {
 public:
  KeyInputs(OpContext& op, int first) : op_(op), next_(first) {}

  // All the strings of the next `inputs` inputs.
  absl::StatusOr<Keys> Take(int64_t inputs = 1) {
    Keys keys;
    for (int64_t i = 0; i < inputs; ++i) {
      const Value input = TypedInput(op_, next_++, DType::kString);
      BERTH_RETURN_IF_ERROR(op_.builder().status());
      BERTH_ASSIGN_OR_RETURN(const HostTensor known, op_.builder().Known(input));
      keys.insert(keys.end(), known.values<std::string>().begin(),
                  known.values<std::string>().end());
    }
    return keys;
  }

  int next() const { return next_; }

 private:
  OpContext& op_;
  int next_;
};

// The input with the names of the records.
Value NamesInput(OpContext& op) {
  if (op.op() == "ParseSingleExample") return op.builder().Zeros(DType::kString, {0});
  return TypedInput(op, op.op() == "ParseSingleSequenceExample" ? op.input_count() - 1 : 1,
                    DType::kString);
}

absl::Status ReturnParsed(OpContext& op, const ExampleSchema& schema, int first_default) {
  BERTH_RETURN_IF_ERROR(schema.Validate());
  const int defaults = static_cast<int>(schema.context.dense.size());
  std::vector<Value> arguments = op.inputs(first_default, first_default + defaults);
  const Value records = TypedInput(op, 0, DType::kString);
  arguments.insert(arguments.begin(), {records, NamesInput(op)});
  return ReturnComputed(
      op, arguments, schema.ResultTypes(records.shape()), [schema](TensorSpan in) {
        return ParseExamples(schema, in[0], in.subspan(2), in[1].values<std::string>());
      });
}

absl::Status ReturnExamples(OpContext& op, const FeatureKeys& keys, int first_default) {
  ExampleSchema schema;
  BERTH_ASSIGN_OR_RETURN(schema.context, FeatureGroupOf(op, keys, "", "Tdense"));
  return ReturnParsed(op, schema, first_default);
}

absl::Status ParseExample(OpContext& op) {
  KeyInputs inputs(op, 2);
  FeatureKeys keys;
  BERTH_ASSIGN_OR_RETURN(keys.sparse, inputs.Take(op.Int("Nsparse")));
  BERTH_ASSIGN_OR_RETURN(keys.dense, inputs.Take(op.Int("Ndense")));
  return ReturnExamples(op, keys, inputs.next());
}

absl::StatusOr<FeatureKeys> TakeThreeVectors(KeyInputs& inputs) {
  FeatureKeys keys;
  for (Keys* kind : {&keys.sparse, &keys.dense, &keys.ragged}) {
    BERTH_ASSIGN_OR_RETURN(*kind, inputs.Take());
  }
  return keys;
}

absl::Status ParseExampleV2(OpContext& op) {
  KeyInputs inputs(op, 2);
  BERTH_ASSIGN_OR_RETURN(const FeatureKeys keys, TakeThreeVectors(inputs));
  return ReturnExamples(op, keys, inputs.next());
}

absl::Status ParseSingleExample(OpContext& op) {
  return ReturnExamples(op, {op.Strings("sparse_keys"), op.Strings("dense_keys")}, 1);
}

absl::StatusOr<ExampleSchema> SequenceSchema(OpContext& op, const FeatureKeys& context,
                                             const FeatureKeys& lists, const Keys& may_be_missing) {
  ExampleSchema schema;
  BERTH_ASSIGN_OR_RETURN(schema.context, FeatureGroupOf(op, context, "context_", "Tcontext_dense"));
  BERTH_ASSIGN_OR_RETURN(schema.lists,
                         FeatureGroupOf(op, lists, "feature_list_", "feature_list_dense_types"));
  for (FeatureSpec& list : schema.lists.dense) {
    list.may_be_missing = std::ranges::find(may_be_missing, list.key) != may_be_missing.end();
  }
  return schema;
}

absl::Status ParseSingleSequenceExample(OpContext& op) {
  KeyInputs inputs(op, 1);
  FeatureKeys context;
  FeatureKeys lists;
  BERTH_ASSIGN_OR_RETURN(const Keys may_be_missing, inputs.Take());
  BERTH_ASSIGN_OR_RETURN(context.sparse, inputs.Take(op.Int("Ncontext_sparse", 0)));
  BERTH_ASSIGN_OR_RETURN(context.dense, inputs.Take(op.Int("Ncontext_dense", 0)));
  BERTH_ASSIGN_OR_RETURN(lists.sparse, inputs.Take(op.Int("Nfeature_list_sparse", 0)));
  BERTH_ASSIGN_OR_RETURN(lists.dense, inputs.Take(op.Int("Nfeature_list_dense", 0)));
  BERTH_ASSIGN_OR_RETURN(ExampleSchema schema, SequenceSchema(op, context, lists, may_be_missing));
  schema.gives_lengths = false;
  return ReturnParsed(op, schema, inputs.next());
}

absl::Status ParseSequenceExample(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(
      const ExampleSchema schema,
      SequenceSchema(
          op, {op.Strings("context_sparse_keys"), op.Strings("context_dense_keys")},
          {op.Strings("feature_list_sparse_keys"), op.Strings("feature_list_dense_keys")},
          op.Strings("feature_list_dense_missing_assumed_empty")));
  return ReturnParsed(op, schema, 2);
}

absl::Status ParseSequenceExampleV2(OpContext& op) {
  KeyInputs inputs(op, 2);
  BERTH_ASSIGN_OR_RETURN(const FeatureKeys context, TakeThreeVectors(inputs));
  BERTH_ASSIGN_OR_RETURN(const FeatureKeys lists, TakeThreeVectors(inputs));
  BERTH_ASSIGN_OR_RETURN(ExampleSchema schema, SequenceSchema(op, context, lists, {}));
  const Value flags = TypedInput(op, inputs.next(), DType::kBool);
  BERTH_REQUIRE(flags.valid() && flags.elements() == std::ssize(lists.dense),
                "each dense feature list needs a flag that says whether it may be missing");
  BERTH_ASSIGN_OR_RETURN(const HostTensor may_be_missing, op.builder().Known(flags));
  for (int64_t i = 0; i < flags.elements(); ++i) {
    schema.lists.dense[i].may_be_missing = may_be_missing.IntegerAt(i) != 0;
  }
  return ReturnParsed(op, schema, inputs.next() + 1);
}

}  // namespace

// Lists of outputs are counted by their types, which a node has even where it omits the counts.
#define BERTH_FEATURES(prefix, dense_types)                                      \
  prefix "sparse_indices*" prefix "sparse_types " prefix "sparse_values*" prefix \
         "sparse_types " prefix "sparse_shapes*" prefix "sparse_types " prefix   \
         "dense_values*" dense_types " "
#define BERTH_RAGGED(prefix, first_splits)                                            \
  prefix "ragged_values*" prefix "ragged_value_types " prefix first_splits "*" prefix \
         "ragged_split_types "
#define BERTH_CONTEXT BERTH_FEATURES("context_", "Tcontext_dense")
#define BERTH_LISTS BERTH_FEATURES("feature_list_", "feature_list_dense_types")
#define BERTH_LENGTHS "feature_list_dense_lengths*feature_list_dense_types "

void AddExampleOps(OpTable& ops) {
  ops.Add("ParseExample", kVariadic, ParseExample).Outputs(BERTH_FEATURES("", "Tdense"));
  ops.Add("ParseExampleV2", kVariadic, ParseExampleV2)
      .Outputs(BERTH_FEATURES("", "Tdense") BERTH_RAGGED("", "ragged_row_splits"));
  ops.Add("ParseSequenceExample", kVariadic, ParseSequenceExample)
      .Outputs(BERTH_CONTEXT BERTH_LISTS BERTH_LENGTHS);
  ops.Add("ParseSequenceExampleV2", kVariadic, ParseSequenceExampleV2)
      .Outputs(BERTH_CONTEXT BERTH_RAGGED("context_", "ragged_row_splits") BERTH_LISTS BERTH_LENGTHS BERTH_RAGGED(
          "feature_list_",
          "ragged_outer_splits") "feature_list_ragged_inner_splits*feature_list_ragged_split_"
                                 "types");
  ops.Add("ParseSingleExample", kVariadic, ParseSingleExample)
      .Outputs(BERTH_FEATURES("", "Tdense"));
  ops.Add("ParseSingleSequenceExample", kVariadic, ParseSingleSequenceExample)
      .Outputs(BERTH_CONTEXT BERTH_LISTS);
}

}  // namespace berth

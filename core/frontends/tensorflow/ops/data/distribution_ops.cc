// The ops with which TensorFlow 1 divides a pipeline among workers. They rewrite its stages.

#include <algorithm>

#include "absl/strings/match.h"
#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/resources/datasets/sequencing.h"

namespace berth {
namespace {

bool IsAnyOf(std::string_view op, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [op](std::string_view part) { return absl::StrContains(op, part); });
}

bool OpensDatasets(const Declaration& node) {
  return IsAnyOf(node.op, {"FlatMap", "Interleave"}) && !IsAnyOf(node.op, {"Directed"});
}

// One rewrite of a pipeline.
class PipelineRewriter {
 public:
  explicit PipelineRewriter(int64_t workers) : workers_(workers) {}

  // Divides the size of the last batch on each path.
  absl::StatusOr<DatasetPtr> Rebatch(const DatasetPtr& dataset) {
    const Declaration* node = dataset->declaration();
    BERTH_REQUIRE(
        node != nullptr && !node->inputs.empty() && ObjectIn<Dataset>(node->inputs[0]) != nullptr,
        "Found a source dataset without encountering a batch transformation.");
    if (IsAnyOf(node->op, {"AndBatchDataset", "PaddedBatchDataset"}) ||
        node->op.starts_with("BatchDataset")) {
      Element inputs = node->inputs;
      const size_t at = IsAnyOf(node->op, {"AndBatch"}) ? inputs.size() - 3 : 1;
      const int64_t size = DatasetInputs(inputs).integer(at);
      BERTH_REQUIRE(size % workers_ == 0, "Batch size: ", size,
                    " is not divisible by num_workers: ", workers_);
      inputs[at] = HostTensor::Scalar(size / workers_);
      return Remade(dataset, std::move(inputs));
    }
    if (OpensDatasets(*node) || IsAnyOf(node->op, {"GroupByWindow"})) {
      return Remade(dataset, node->inputs, [workers = workers_](const DatasetPtr& inner) {
        return PipelineRewriter(workers).Rebatch(inner);
      });
    }
    BERTH_REQUIRE(!IsAnyOf(node->op, {"Scan", "Unbatch", "Reducer"}),
                  "Encountered an unsupported op: ", node->op);
    return WithInputs(dataset, std::bind_front(&PipelineRewriter::Rebatch, this));
  }

  // Divides the names of the files that it reads. NotFound if there are none.
  absl::StatusOr<DatasetPtr> ShardFiles(const DatasetPtr& dataset, int64_t index) {
    const Declaration* node = dataset->declaration();
    if (node == nullptr || node->inputs.empty() || ObjectIn<Dataset>(node->inputs[0]) == nullptr) {
      return absl::NotFoundError("no files");
    }
    if (!OpensDatasets(*node) || !ReadsFiles(*node)) {
      return WithInputs(dataset, [&](const DatasetPtr& input) { return ShardFiles(input, index); });
    }
    Element inputs = node->inputs;
    DatasetPtr shuffle;
    BERTH_ASSIGN_OR_RETURN(const DatasetPtr names,
                           Unshuffled(shuffle, ObjectIn<Dataset>(inputs[0])));
    BERTH_ASSIGN_OR_RETURN(Recipe own_names, Sharded(names, workers_, index));
    BERTH_ASSIGN_OR_RETURN(inputs[0], Dataset::Make(std::move(own_names), {names}));
    if (shuffle != nullptr) {
      BERTH_ASSIGN_OR_RETURN(inputs[0], WithInputs(shuffle, [&](const DatasetPtr&) {
                               return ObjectIn<Dataset>(inputs[0]);
                             }));
    }
    return Remade(dataset, std::move(inputs));
  }

  // That of the result. It also keeps what the new stages remember.
  Recipe Finish(const DatasetPtr& result) const {
    return {result->cardinality(), result->recipe().start, nullptr,
            [stages = remade_](Archive& archive) {
              for (const DatasetPtr& stage : stages) {
                if (stage->recipe().keep) stage->recipe().keep(archive);
              }
            }};
  }

 private:
  static bool ReadsFiles(const Declaration& node) {
    return node.library->MayRun(*node.attributes, [](std::string_view op) {
      return IsAnyOf(op, {"RecordDataset", "TextLineDataset", "CSVDataset"});
    });
  }

  // Workers must agree on the order of what they divide, so each shuffles only its part.
  absl::StatusOr<DatasetPtr> Unshuffled(DatasetPtr& removed, const DatasetPtr& dataset) {
    const Declaration* node = dataset->declaration();
    if (node == nullptr) return dataset;
    if (node->op.starts_with("ShuffleDataset")) {
      removed = dataset;
      return Unshuffled(removed, ObjectIn<Dataset>(node->inputs[0]));
    }
    return WithInputs(dataset, [&](const DatasetPtr& input) { return Unshuffled(removed, input); });
  }

  absl::StatusOr<DatasetPtr> WithInputs(const DatasetPtr& dataset, const DatasetRewrite& rewrite) {
    Element inputs = dataset->declaration()->inputs;
    for (Datum& input : inputs) {
      const DatasetPtr inner = ObjectIn<Dataset>(input);
      if (inner == nullptr) break;
      BERTH_ASSIGN_OR_RETURN(input, rewrite(inner));
    }
    return Remade(dataset, std::move(inputs));
  }

  absl::StatusOr<DatasetPtr> Remade(const DatasetPtr& dataset, Element inputs,
                                    const DatasetRewrite& results = nullptr) {
    BERTH_ASSIGN_OR_RETURN(DatasetPtr remade, dataset->recipe().remake(std::move(inputs), results));
    return remade_.emplace_back(std::move(remade));
  }

  int64_t workers_;
  std::vector<DatasetPtr> remade_;
};

// With a third input, the worker's index, it shards: by file if it can, or else by element.
absl::StatusOr<Recipe> Distributed(DatasetInputs& in) {
  const int64_t workers = in.integer(1);
  BERTH_REQUIRE(workers > 0, "num_workers must be greater than zero.");
  PipelineRewriter rewriter(workers);
  const absl::StatusOr<DatasetPtr> result = in.size() == 2
                                                ? rewriter.Rebatch(in.dataset(0))
                                                : rewriter.ShardFiles(in.dataset(0), in.integer(2));
  if (absl::IsNotFound(result.status())) return Sharded(in.dataset(0), workers, in.integer(2));
  BERTH_RETURN_IF_ERROR(result.status());
  return rewriter.Finish(*result);
}

}  // namespace

void AddDistributionOps(OpTable& ops) {
  ops.Add("ExperimentalAutoShardDataset", 3, DatasetOp(Distributed));
  ops.Add("ExperimentalRebatchDataset", 2, DatasetOp(Distributed));
}

}  // namespace berth

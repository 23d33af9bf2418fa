// Datasets made of other datasets. A parallel stage gives the elements of the plain one, in order.

#include <algorithm>

#include "core/base/host_limits.h"
#include "core/frontends/tensorflow/ops/data/data_ops.h"
#include "core/frontends/tensorflow/ops/data/dataset_op.h"
#include "core/frontends/tensorflow/ops/data/sparse_batches.h"
#include "core/frontends/tensorflow/resources/datasets/file_cache.h"
#include "core/frontends/tensorflow/resources/datasets/grouping.h"
#include "core/frontends/tensorflow/resources/datasets/mapping.h"
#include "core/frontends/tensorflow/resources/datasets/prefetching.h"
#include "core/frontends/tensorflow/resources/datasets/regrouping.h"
#include "core/frontends/tensorflow/resources/datasets/sequencing.h"
#include "core/frontends/tensorflow/resources/datasets/shuffling.h"

namespace berth {
namespace {

constexpr int64_t kAutotune = -1;

// TensorFlow 1 fuses a shuffle with a repeat after it, which changes the order of the elements. Its
// nodes lack an attribute that those of TensorFlow 2 have.
bool FusesShuffleAndRepeat(OpContext& op) { return !op.Has("metadata"); }

Recipe RepeatedOrFused(const DatasetPtr& input, int64_t count, bool fuses) {
  const auto& fused = input->recipe().fused_repeat;
  return fuses && fused ? fused(count) : Repeated(input, count);
}

absl::Status RepeatDataset(OpContext& op) {
  return ReturnDataset(op, [fuses = FusesShuffleAndRepeat(op)](DatasetInputs& in) {
    // It drops a single repetition before it looks for something to fuse.
    return RepeatedOrFused(in.dataset(0), in.integer(1), fuses && in.integer(1) != 1);
  });
}

MakeRecipe ShuffleOf(OpContext& op) {
  return [reshuffles = op.Bool("reshuffle_each_iteration", true)](DatasetInputs& in) {
    return Shuffled(in.dataset(0), {in.integer(1), in.integer(2), in.integer(3), reshuffles});
  };
}

absl::Status ShuffleDataset(OpContext& op) { return ReturnDataset(op, ShuffleOf(op)); }

absl::Status ShuffleAndRepeatDataset(OpContext& op) {
  return ReturnDataset(op,
                       [shuffle = ShuffleOf(op), fuses = FusesShuffleAndRepeat(op)](
                           DatasetInputs& in) -> absl::StatusOr<Recipe> {
                         BERTH_ASSIGN_OR_RETURN(const DatasetPtr shuffled, Inner(shuffle(in)));
                         Recipe recipe = RepeatedOrFused(shuffled, in.integer(4), fuses);
                         recipe.keep = shuffled->recipe().keep;
                         return recipe;
                       });
}

// Whether the node's functions could wait, or do what something else would notice.
bool ReachesOut(const OpTable& ops, const Declaration& node) {
  return node.library != nullptr &&
         node.library->MayRun(*node.attributes, [&](std::string_view name) {
           const OpSignature* op = ops.Find(name);
           return op != nullptr && (op->blocking || op->reads_dataset || op->updated_inputs != 0);
         });
}

bool MayReadAhead(const OpTable& ops, const DatasetPtr& dataset) {
  if (dataset->declaration() == nullptr) return dataset->elements() != nullptr;
  return !ReachesOut(ops, *dataset->declaration()) &&
         std::ranges::all_of(dataset->declaration()->inputs, [&](const Datum& input) {
           const DatasetPtr inner = ObjectIn<Dataset>(input);
           return inner == nullptr || MayReadAhead(ops, inner);
         });
}

// Whether its elements are the same whenever they are made: it reads no variable, and no table that
// can change.
bool IsTimeless(const DatasetPtr& dataset) {
  const Declaration* node = dataset->declaration();
  return node == nullptr || std::ranges::all_of(node->inputs, [](const Datum& input) {
           if (const DatasetPtr inner = ObjectIn<Dataset>(input)) return IsTimeless(inner);
           const auto resource = ObjectIn<Resource>(input);
           if (resource == nullptr) return true;
           const auto maker = std::dynamic_pointer_cast<Declaration>(resource->declaration());
           return maker != nullptr &&
                  (maker->op.starts_with("HashTable") || maker->op.starts_with("Dummy"));
         });
}

MakeRecipe PrefetchOf(const OpTable& ops) {
  return [&ops](DatasetInputs& in) -> absl::StatusOr<Recipe> {
    constexpr int64_t kTunedSize = 4;
    const int64_t size = in.integer(1);
    BERTH_REQUIRE(size >= kAutotune, "buffer_size must be >= 0 or set to be ", kAutotune,
                  " for auto-tuning");
    const DatasetPtr input = in.dataset(0);
    return Prefetched(input, size == kAutotune ? kTunedSize : size,
                      MayReadAhead(ops, input) && IsTimeless(input));
  };
}

// Input `calls_at`, if there is one, is num_parallel_calls.
MakeRecipe MapOf(const OpTable& ops, OpContext& op, size_t calls_at) {
  const bool is_contained = !ReachesOut(ops, {"", op.op(), op.attributes(), op.scope().library});
  return [&ops, calls_at, is_contained, f = ClosureAt(op, 1),
          keeps =
              op.Bool("preserve_cardinality", false)](DatasetInputs& in) -> absl::StatusOr<Recipe> {
    const int64_t calls = calls_at < in.size() ? in.integer(calls_at) : 1;
    BERTH_REQUIRE(calls > 0 || calls == kAutotune, "num_parallel_calls must be greater than zero.");
    const auto threads =
        static_cast<int>(std::min<int64_t>(calls > 0 ? calls : INT64_MAX, SchedulableCores()));
    // Not by the number of cores: a saved cursor must open on any machine.
    return calls != 1 && is_contained && MayReadAhead(ops, in.dataset(0))
               ? MappedAhead(in.dataset(0), in.closure(f), keeps, threads)
               : Mapped(in.dataset(0), in.closure(f), keeps);
  };
}

absl::Status MapDataset(const OpTable& ops, OpContext& op) {
  return ReturnDataset(op, MapOf(ops, op, ClosureAt(op, 1).end));
}

absl::Status MapAndBatchDataset(const OpTable& ops, OpContext& op) {
  const size_t at = ClosureAt(op, 1).end;
  return ReturnDataset(
      op, [map = MapOf(ops, op, at + 1), at](DatasetInputs& in) -> absl::StatusOr<Recipe> {
        BERTH_ASSIGN_OR_RETURN(const DatasetPtr mapped, Inner(map(in)));
        return Batched(mapped, in.integer(at), in.flag(at + 2));
      });
}

Lowering WithPredicate(Recipe (*stage)(const DatasetPtr&, const Closure&)) {
  return [stage](OpContext& op) {
    return ReturnDataset(op, [stage, f = ClosureAt(op, 1, "predicate")](DatasetInputs& in) {
      return stage(in.dataset(0), in.closure(f));
    });
  };
}

absl::Status ScanDataset(OpContext& op) {
  return ReturnDataset(op, [f = ClosureAt(op, 1 + op.Types("Tstate").size())](DatasetInputs& in) {
    return Scanned(in.dataset(0), in.closure(f), in.range(1, f.first));
  });
}

absl::Status FlatMapDataset(OpContext& op) {
  return ReturnDataset(op, [f = ClosureAt(op, 1)](DatasetInputs& in) {
    return Interleaved(in.dataset(0), in.closure(f), 1, 1);
  });
}

// As TensorFlow would choose it on this machine.
int64_t DefaultCycleLength(int64_t parallel_calls) {
  const int64_t cores = SchedulableCores();
  return parallel_calls == kAutotune ? (cores + 2) / 3 : std::min(parallel_calls, cores);
}

absl::Status InterleaveDataset(OpContext& op) {
  return ReturnDataset(
      op, [f = ClosureAt(op, 1),
           is_parallel = op.op().starts_with("ParallelInterleaveDatasetV")](DatasetInputs& in) {
        int64_t cycle = in.integer(f.end);
        if (cycle == kAutotune)
          cycle = DefaultCycleLength(is_parallel ? in.integer(in.size() - 1) : INT64_MAX);
        return Interleaved(in.dataset(0), in.closure(f), cycle, in.integer(f.end + 1));
      });
}

absl::Status GroupByWindowDataset(OpContext& op) {
  const ClosureInputs key = ClosureAt(op, 1, "key_func", "Tkey_func_other_arguments");
  const ClosureInputs reduce =
      ClosureAt(op, key.end, "reduce_func", "Treduce_func_other_arguments");
  const ClosureInputs size =
      ClosureAt(op, reduce.end, "window_size_func", "Twindow_size_func_other_arguments");
  return ReturnDataset(op, [=](DatasetInputs& in) {
    return GroupedByWindow(in.dataset(0), in.closure(key), in.closure(reduce), in.closure(size));
  });
}

absl::Status GroupByReducerDataset(OpContext& op) {
  std::vector<ClosureInputs> at;
  for (const std::string name : {"key_func", "init_func", "reduce_func", "finalize_func"}) {
    at.push_back(ClosureAt(op, at.empty() ? 1 : at.back().end, name,
                           absl::StrCat("T", name, "_other_arguments")));
  }
  return ReturnDataset(op, [at](DatasetInputs& in) {
    return ReducedByKey(in.dataset(0), {in.closure(at[0]), in.closure(at[1]), in.closure(at[2]),
                                        in.closure(at[3])});
  });
}

absl::Status SlidingWindowDataset(OpContext& op) {
  return ReturnDataset(op, [drops = op.Bool("drop_remainder", true)](DatasetInputs& in) {
    return SlidingBatches(in.dataset(0), {in.integer(1), in.integer(2), in.integer(3), drops});
  });
}

// A dense element as a sparse tensor of `shape`, in which -1 stands for the element's own size.
Pulled AsSparse(const Element& element, Shape shape) {
  const auto* dense = element.size() == 1 ? std::get_if<HostTensor>(element.data()) : nullptr;
  BERTH_REQUIRE(dense != nullptr && dense->rank() == std::ssize(shape),
                "an element is incompatible with the row shape ", ShapeString(shape),
                ": it must be one tensor of that rank");
  const int64_t rank = dense->rank();
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == -1) shape[axis] = dense->shape()[axis];
    if (dense->shape()[axis] > shape[axis]) {
      return MakeError(absl::StatusCode::kDataLoss, "Input element ", dense->Describe(),
                       " is larger than the row shape ", ShapeString(shape));
    }
  }
  const int64_t count = dense->elements();
  BERTH_ASSIGN_OR_RETURN(const HostTensor indices,
                         HostTensor::Allocate(DType::kInt64, {count, rank}));
  const absl::Span<int64_t> index = indices.values<int64_t>();
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t axis = rank - 1, rest = i; axis >= 0; rest /= dense->shape()[axis--]) {
      index[i * rank + axis] = rest % dense->shape()[axis];
    }
  }
  return Element{std::make_shared<TensorBundle>(
      HostTensors{indices, dense->Reshaped({count}), Int64Vector(shape)})};
}

absl::StatusOr<Recipe> SparseBatches(DatasetInputs& in) {
  const auto row = [shape = in.integers(2)](Pull&, const Element& element) {
    return AsSparse(element, shape);
  };
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr rows, Inner(Transformed(in.dataset(0), row)));
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr batches, Inner(Batched(rows, in.integer(1), false)));
  return Transformed(batches, [](Pull&, const Element& batch) -> Pulled {
    BERTH_ASSIGN_OR_RETURN(const Bundles parts, BundlesIn(batch[0]));
    BERTH_REQUIRE(!parts.items.empty() && parts.items[0].size() == 3, "a row is not sparse");
    BERTH_ASSIGN_OR_RETURN(HostTensors sparse,
                           StackSparse(parts.items, parts.shape, parts.items[0][1].dtype()));
    return Element{std::make_shared<TensorBundle>(std::move(sparse))};
  });
}

absl::StatusOr<Recipe> Rebatched(DatasetInputs& in) {
  const Dims sizes = in.integers(1);
  BERTH_REQUIRE(!sizes.empty(), "batch_sizes must not be empty");
  if (std::ranges::count(sizes, sizes[0]) != std::ssize(sizes)) {
    return Unimplemented("rebatch() takes one batch size, not ", ShapeString(sizes));
  }
  BERTH_ASSIGN_OR_RETURN(const DatasetPtr rows, Inner(Unbatched(in.dataset(0))));
  return Batched(rows, sizes[0], in.flag(2));
}

absl::Status PaddedBatchDataset(OpContext& op) {
  const size_t count = op.Types("Toutput_types").size();
  return ReturnDataset(op, [count](DatasetInputs& in) -> absl::StatusOr<Recipe> {
    std::vector<Padding> paddings;
    for (size_t i = 0; i < count; ++i) {
      const Padding& padding = paddings.emplace_back(in.integers(2 + i), in.tensor(2 + count + i));
      BERTH_REQUIRE(std::ranges::all_of(padding.shape, [](int64_t size) { return size >= -1; }),
                    "a padded shape cannot be ", ShapeString(padding.shape));
      BERTH_REQUIRE(padding.fill.rank() == 0, "All padding values must be scalars, but one is ",
                    padding.fill.Describe());
    }
    const size_t last = 2 + 2 * count;
    return PaddedBatched(in.dataset(0), in.integer(1), last < in.size() && in.flag(last),
                         std::move(paddings));
  });
}

absl::Status DirectedInterleaveDataset(OpContext& op) {
  return ReturnDataset(op, [stops = op.Bool("stop_on_empty_dataset", false)](DatasetInputs& in) {
    return Directed(in.dataset(0), in.datasets(1), stops);
  });
}

// Stands for state that Berth keeps in the dataset itself.
absl::Status DummyResource(OpContext& op) {
  BERTH_ASSIGN_OR_RETURN(auto resource, op.PrivateResource([&] {
    return std::make_shared<Resource>(std::string(op.name()));
  }));
  return op.ReturnHandle(std::move(resource));
}

void AddSequencingOps(OpTable& ops) {
  const auto add = [&](const char* name, int inputs, MakeRecipe make) {
    ops.Add(name, inputs, DatasetOp(std::move(make)));
  };
  for (const char* name : {"CacheDataset", "CacheDatasetV2"}) {
    add(name, kVariadic, [](DatasetInputs& in) {
      const std::string prefix = in.text(1);
      return prefix.empty() ? Cached(in.dataset(0)) : CachedInFile(in.dataset(0), prefix);
    });
  }
  add("AssertCardinalityDataset", 2, [](DatasetInputs& in) -> absl::StatusOr<Recipe> {
    BERTH_REQUIRE(in.integer(1) >= kUnknownCardinality, in.integer(1), " is not a cardinality");
    return WithCardinality(in.dataset(0), in.integer(1));
  });
  add("ConcatenateDataset", 2,
      [](DatasetInputs& in) { return Concatenated(in.dataset(0), in.dataset(1)); });
  add("ShardDataset", 3,
      [](DatasetInputs& in) { return Sharded(in.dataset(0), in.integer(1), in.integer(2)); });
  add("SkipDataset", 2, [](DatasetInputs& in) { return Skipped(in.dataset(0), in.integer(1)); });
  add("TakeDataset", 2, [](DatasetInputs& in) { return Taken(in.dataset(0), in.integer(1)); });
  add("ZipDataset", kVariadic, [](DatasetInputs& in) { return Zipped(in.datasets(0)); });
  ops.Add("RepeatDataset", 2, RepeatDataset);
  ops.Add("ShuffleAndRepeatDataset", 5, ShuffleAndRepeatDataset);
  ops.Add("ShuffleAndRepeatDatasetV2", 6, ShuffleAndRepeatDataset);
  ops.Add("ShuffleDataset", 4, ShuffleDataset);
  ops.Add("ShuffleDatasetV3", 5, ShuffleDataset);
  ops.Add("DummyMemoryCache", 0, DummyResource);
  ops.Add("DummySeedGenerator", 0, DummyResource);
  AddOnceExperimental(ops, "DirectedInterleaveDataset", kVariadic, DirectedInterleaveDataset);
  AddOnceExperimental(ops, "IgnoreErrorsDataset", 1,
                      DatasetOp([](DatasetInputs& in) { return IgnoringErrors(in.dataset(0)); }));
}

void AddMappingOps(OpTable& ops) {
  ops.Add("PrefetchDataset", 2, DatasetOp(PrefetchOf(ops)));
  for (const char* name :
       {"ExperimentalMapDataset", "MapDataset", "ParallelMapDataset", "ParallelMapDatasetV2"}) {
    ops.Add(name, kVariadic, std::bind_front(MapDataset, std::cref(ops)));
  }
  for (const char* name : {"InterleaveDataset", "ExperimentalParallelInterleaveDataset",
                           "LegacyParallelInterleaveDatasetV2", "ParallelInterleaveDataset",
                           "ParallelInterleaveDatasetV2", "ParallelInterleaveDatasetV3",
                           "ParallelInterleaveDatasetV4"}) {
    ops.Add(name, kVariadic, InterleaveDataset);
  }
  ops.Add("FilterDataset", kVariadic, WithPredicate(Filtered));
  ops.Add("FlatMapDataset", kVariadic, FlatMapDataset);
  AddOnceExperimental(ops, "MapAndBatchDataset", kVariadic,
                      std::bind_front(MapAndBatchDataset, std::cref(ops)));
  AddOnceExperimental(ops, "ScanDataset", kVariadic, ScanDataset);
  AddOnceExperimental(ops, "TakeWhileDataset", kVariadic, WithPredicate(TakenWhile));
  AddOnceExperimental(ops, "UniqueDataset", 1,
                      DatasetOp([](DatasetInputs& in) { return Distinct(in.dataset(0)); }));
}

void AddGroupingOps(OpTable& ops) {
  const Lowering batch = DatasetOp([](DatasetInputs& in) {
    return Batched(in.dataset(0), in.integer(1), in.size() > 2 && in.flag(in.size() - 1));
  });
  ops.Add("BatchDataset", 2, batch);
  ops.Add("BatchDatasetV2", 3, batch);
  ops.Add("ParallelBatchDataset", 4, batch);
  ops.Add("PaddedBatchDataset", kVariadic, PaddedBatchDataset);
  ops.Add("PaddedBatchDatasetV2", kVariadic, PaddedBatchDataset);
  ops.Add("WindowDataset", 5, DatasetOp([](DatasetInputs& in) {
            return Windowed(in.dataset(0),
                            {in.integer(1), in.integer(2), in.integer(3), in.flag(4)});
          }));
  ops.Add("RebatchDatasetV2", 3, DatasetOp(Rebatched));
  AddOnceExperimental(ops, "DenseToSparseBatchDataset", 3, DatasetOp(SparseBatches));
  AddOnceExperimental(ops, "SlidingWindowDataset", 4, SlidingWindowDataset);
  AddOnceExperimental(ops, "GroupByReducerDataset", kVariadic, GroupByReducerDataset);
  AddOnceExperimental(ops, "GroupByWindowDataset", kVariadic, GroupByWindowDataset);
  AddOnceExperimental(ops, "UnbatchDataset", 1,
                      DatasetOp([](DatasetInputs& in) { return Unbatched(in.dataset(0)); }));
}

// These tune how TensorFlow runs a pipeline, and change none of its elements.
void AddTuningOps(OpTable& ops) {
  const Lowering forward = [](OpContext& op) { return op.Return(op.any_input(0)); };
  for (const char* name : {"ModelDataset", "OptimizeDataset", "OptimizeDatasetV2", "OptionsDataset",
                           "RewriteDataset", "UnwrapDatasetVariant", "WrapDatasetVariant"}) {
    ops.Add(name, kVariadic, forward);
  }
  AddOnceExperimental(ops, "MaxIntraOpParallelismDataset", 2, forward);
  AddOnceExperimental(ops, "NonSerializableDataset", 1, forward);
  AddOnceExperimental(ops, "PrivateThreadPoolDataset", 2, forward);
  AddOnceExperimental(ops, "ThreadPoolDataset", 2, forward);
  AddOnceExperimental(ops, "ThreadPoolHandle", 0, DummyResource);
}

}  // namespace

void AddStageOps(OpTable& ops) {
  AddSequencingOps(ops);
  AddMappingOps(ops);
  AddGroupingOps(ops);
  AddTuningOps(ops);
}

}  // namespace berth

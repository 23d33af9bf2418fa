// Attention and the LSTM, which the client records whole.

#include <algorithm>
#include <cmath>

#include "core/frontends/torch/ops/aten_ops.h"

namespace berth {
namespace {

constexpr int64_t kLeastTileRows = 128;
constexpr int64_t kMostTiles = 64;
constexpr int64_t kMostLstmSteps = 1024;

// Attention over [batch, heads, length, width], for a tile of queries at a time. The gradient
// computes a tile's scores again, so only one tile's are ever stored. A causal tile leaves out the
// keys that none of its queries sees.
class TiledAttention {
 public:
  explicit TiledAttention(AtenOp& op)
      : op_(op), keys_(op.Tensor("key")), values_(op.Tensor("value")) {
    const Value queries = op.Tensor("query");
    op.Require(queries.rank() == 4 && keys_.rank() == 4 && values_.rank() == 4 &&
                   queries.elements() > 0 && keys_.elements() > 0,
               "attention needs tensors of 4 dimensions that are not empty");
    scale_ = op.WideOr("scale", 1 / std::sqrt(static_cast<double>(queries.dim(-1))));
    queries_ = Narrowed(Cast(queries, op.wide()) * scale_);
    const int64_t length = queries.dim(2);
    const int64_t rows = std::max(kLeastTileRows, (length + kMostTiles - 1) / kMostTiles);
    for (int64_t first = 0; first < length && op.ok(); first += rows) {
      const int64_t count = std::min(rows, length - first);
      tiles_.push_back(
          {first, count,
           op.Bool("is_causal") ? std::min(first + count, keys_.dim(2)) : keys_.dim(2)});
    }
  }

  // The outputs, and the logarithm of each query's total.
  AtenResults Forward() const {
    std::vector<Value> outputs;
    std::vector<Value> logarithms;
    for (const Tile& tile : tiles_) {
      const Value products = Products(tile);
      Value top = ReduceOver(Combiner::kMax, Masked(products, tile), {3}, true);
      top = Select(Equal(top, -INFINITY), 0, top);  // A query that sees nothing gives zeros.
      const Value powers = Exp(Masked(products, tile) - top);
      Value total = Sum(powers, {3}, true);
      total = Select(Equal(total, 0), 1, total);
      outputs.push_back(MoveAxis(Multiply(powers, Seen(values_, tile)) / total, 1, 2));
      logarithms.push_back(top + Log(total));
    }
    if (!op_.ok()) return {};
    return {MoveAxis(Concat(outputs, 1), 2, 1), Squeeze(Concat(logarithms, 2), 3)};
  }

  AtenResults Backward() const {
    const Value dy = op_.Tensor("grad_out");
    const Value shifts = Sum(op_.Wide("grad_out") * op_.Wide("out"), {3}, true);
    const Value logarithms = ExpandDims(op_.Wide("logsumexp"), 3);
    std::vector<Value> d_queries(tiles_.size());
    Value d_keys;
    Value d_values;
    // The last tile sees the most keys.
    for (size_t i = tiles_.size(); i-- > 0;) {
      const Tile& tile = tiles_[i];
      const Value weights = Exp(Masked(Products(tile), tile) - Own(logarithms, tile));
      const Value d_weights = Multiply(Own(dy, tile), TransposeMatrices(Seen(values_, tile)));
      const Value d_scores = weights * (d_weights - Own(shifts, tile));
      d_queries[i] = MoveAxis(Multiply(d_scores, Seen(keys_, tile)) * scale_, 1, 2);
      AddToFirstRows(d_values, Multiply(TransposeMatrices(weights), Own(dy, tile)));
      AddToFirstRows(d_keys, Multiply(TransposeMatrices(d_scores), Own(queries_, tile)));
    }
    if (!op_.ok()) return {};
    return {MoveAxis(Concat(d_queries, 1), 2, 1), d_keys, d_values};
  }

 private:
  struct Tile {
    int64_t first = 0;
    int64_t count = 0;
    int64_t keys = 0;
  };

  static Value Own(const Value& x, const Tile& tile) {
    return Narrow(x, 2, tile.first, tile.count);
  }
  static Value Seen(const Value& x, const Tile& tile) { return Narrow(x, 2, 0, tile.keys); }

  Value Narrowed(const Value& x) const { return Cast(x, keys_.dtype()); }
  Value Multiply(const Value& a, const Value& b) const {
    return Cast(MatrixProduct(Narrowed(a), b), op_.wide());
  }
  Value Products(const Tile& tile) const {
    return Multiply(Own(queries_, tile), TransposeMatrices(Seen(keys_, tile)));
  }

  Value Masked(Value scores, const Tile& tile) const {
    if (op_.Has("attn_mask")) {
      const Shape all = {queries_.dim(0), queries_.dim(1), queries_.dim(2), keys_.dim(2)};
      const Value mask =
          Narrow(Own(BroadcastTo(op_.Tensor("attn_mask"), all), tile), 3, 0, tile.keys);
      scores = scores + Cast(mask, op_.wide());
    }
    if (!op_.Bool("is_causal")) return scores;
    const Value rows = Iota(op_.builder(), DType::kInt32, {tile.count, 1}) + tile.first;
    return Select(Iota(op_.builder(), DType::kInt32, {tile.keys}) > rows, -INFINITY, scores);
  }

  void AddToFirstRows(Value& total, const Value& part) const {
    if (!op_.ok()) return;
    if (!total.valid()) {
      total = Pad(part, Dims(4, 0), {0, 0, keys_.dim(2) - part.dim(2), 0},
                  op_.builder().Scalar(part.dtype(), 0));
      return;
    }
    const std::vector<Range> rows = {
        {0, part.dim(0)}, {0, part.dim(1)}, {0, part.dim(2)}, {0, part.dim(3)}};
    total = part.shape() == total.shape() ? total + part
                                          : UpdateSlice(total, rows, Slice(total, rows) + part);
  }

  AtenOp& op_;
  const Value keys_;
  const Value values_;
  Value scale_;
  Value queries_;  // Scaled.
  std::vector<Tile> tiles_;
};

// The input, forget, candidate and output parts of [batch, 4 * width].
Value Gate(const Value& gates, int i) {
  return Narrow(gates, 1, i * (gates.dim(1) / 4), gates.dim(1) / 4);
}

bool RequireSteps(AtenOp& op, const Value& sequence) {
  return op.Require(
      sequence.rank() == 3 && sequence.dim(0) >= 1 && sequence.dim(0) <= kMostLstmSteps,
      "an LSTM takes 1 to 1024 steps at a time");
}

// From what the input adds to the gates, gives every step's output, cell and activated gates.
AtenResults Lstm(AtenOp& op) {
  const Value inputs = op.Tensor("gates");
  if (!RequireSteps(op, inputs)) return {};
  const Value weight = Dense(TransposeMatrices(op.Tensor("weight")));
  std::vector<Value> outputs = {op.Tensor("output")};
  std::vector<Value> cells = {op.Wide("cell")};
  std::vector<Value> gates;
  for (int64_t t = 0; t < inputs.dim(0); ++t) {
    const Value product = MatrixProduct(outputs.back(), weight);
    const auto sum = [&](int i) {
      return Widen(Gate(product, i)) + Widen(Gate(Pick(inputs, 0, t), i));
    };
    const std::array open = {Sigmoid(sum(0)), Sigmoid(sum(1)), Tanh(sum(2)), Sigmoid(sum(3))};
    cells.push_back(open[1] * cells.back() + open[0] * open[2]);
    outputs.push_back(Cast(open[3] * Tanh(cells.back()), inputs.dtype()));
    gates.insert(gates.end(), open.begin(), open.end());
  }
  return {Stack(absl::MakeSpan(outputs).subspan(1), 0), Stack(absl::MakeSpan(cells).subspan(1), 0),
          Stack(gates, 0)};
}

// `gates` is [steps * 4, batch, width]. Gives the gradients of Lstm's gates, output and cell.
AtenResults LstmGradient(AtenOp& op) {
  const Value cells = op.Wide("cells");
  if (!RequireSteps(op, cells)) return {};
  const Value gates = op.Wide("gates");
  const Value weight = op.Tensor("weight");
  Value d_output = op.builder().Scalar(op.wide(), 0);
  Value d_cell = op.Wide("grad_cell");
  std::vector<Value> d_gates(cells.dim(0));
  for (int64_t t = cells.dim(0); t-- > 0;) {
    const auto open = [&](int i) { return Pick(gates, 0, 4 * t + i); };
    const Value dy = Widen(Pick(op.Tensor("grad_outputs"), 0, t)) + d_output;
    const Value squashed = Tanh(Pick(cells, 0, t));
    const Value before = t == 0 ? op.Wide("cell") : Pick(cells, 0, t - 1);
    d_cell = d_cell + dy * open(3) * (1 - Square(squashed));
    d_gates[t] = Cast(
        Concat(
            {d_cell * open(2) * open(0) * (1 - open(0)), d_cell * before * open(1) * (1 - open(1)),
             d_cell * open(0) * (1 - Square(open(2))), dy * squashed * open(3) * (1 - open(3))},
            1),
        weight.dtype());
    d_cell = d_cell * open(1);
    d_output = Widen(MatrixProduct(d_gates[t], weight));
  }
  return {Stack(d_gates, 0), d_output, d_cell};
}

}  // namespace

void AddAtenSequences(AtenTable& ops) {
  ops.AddSeveral("_scaled_dot_product_flash_attention_for_cpu",
                 [](AtenOp& op) { return TiledAttention(op).Forward(); });
  ops.AddSeveral("_scaled_dot_product_flash_attention_for_cpu_backward",
                 [](AtenOp& op) { return TiledAttention(op).Backward(); });
  ops.AddSeveral("berth.lstm", Lstm);
  ops.AddSeveral("berth.lstm_backward", LstmGradient);
}

}  // namespace berth

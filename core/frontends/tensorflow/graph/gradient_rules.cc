#include "core/frontends/tensorflow/graph/gradient_rules.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"

namespace berth {
namespace {

// The formulas are for the inputs in turn, separated by semicolons. Later inputs have none.
struct Rule {
  std::string_view ops;
  std::string_view formulas;
  bool broadcasts = false;
};

// In a reduction: KEPT is the shape of the result with its axes kept, and SPREAD its gradient with
// the shape of the input.
constexpr Rule kRules[] = {
    {"ArgMax ArgMin BroadcastGradientArgs Ceil Equal Floor FloorDiv Greater GreaterEqual Less "
     "LessEqual LogicalAnd LogicalNot LogicalOr NotEqual OneHot OnesLike RandomStandardNormal "
     "RandomUniform Range Rank Round Shape ShapeN Sign Size StopGradient ZerosLike",
     ""},
    {"CheckNumerics EnsureShape Identity ReadVariableOp Snapshot", "d0"},
    {"Abs", "Mul(d0,Sign(x0))"},
    {"Acos", "Neg(Mul(d0,Rsqrt(Sub(OnesLike(x0),Square(x0)))))"},
    {"Acosh", "RealDiv(d0,Sinh(y0))"},
    {"Asin", "Mul(d0,Rsqrt(Sub(OnesLike(x0),Square(x0))))"},
    {"Asinh", "RealDiv(d0,Cosh(y0))"},
    {"Atan", "RealDiv(d0,Add(OnesLike(x0),Square(x0)))"},
    {"Atanh", "RealDiv(d0,Sub(OnesLike(x0),Square(x0)))"},
    {"Cast", "Cast[DstT=SrcT](d0)"},
    {"Cos", "Neg(Mul(d0,Sin(x0)))"},
    {"Cosh", "Mul(d0,Sinh(x0))"},
    {"Elu", "EluGrad(d0,y0)"},
    {"Exp", "Mul(d0,y0)"},
    {"Expm1", "Mul(d0,Exp(x0))"},
    {"Inv Reciprocal", "ReciprocalGrad(y0,d0)"},
    {"LeakyRelu", "LeakyReluGrad[*](d0,x0)"},
    {"Log", "RealDiv(d0,x0)"},
    {"Log1p", "RealDiv(d0,Add(OnesLike(x0),x0))"},
    {"Neg", "Neg(d0)"},
    {"Relu", "ReluGrad(d0,x0)"},
    {"Relu6", "Relu6Grad(d0,x0)"},
    {"Rsqrt", "RsqrtGrad(y0,d0)"},
    {"Sigmoid", "SigmoidGrad(y0,d0)"},
    {"Sin", "Mul(d0,Cos(x0))"},
    {"Sinh", "Mul(d0,Cosh(x0))"},
    {"Softplus", "SoftplusGrad(d0,x0)"},
    {"Sqrt", "SqrtGrad(y0,d0)"},
    {"Square", "Mul(d0,Add(x0,x0))"},
    {"Tan", "RealDiv(d0,Square(Cos(x0)))"},
    {"Tanh", "TanhGrad(y0,d0)"},

    {"Add AddV2", "d0;d0", true},
    {"Div RealDiv", "RealDiv(d0,x1);Neg(Mul(d0,RealDiv(y0,x1)))", true},
    {"DivNoNan", "DivNoNan(d0,x1);Neg(Mul(d0,DivNoNan(y0,x1)))", true},
    {"Maximum", "SelectV2(Less(x0,x1),ZerosLike(d0),d0);SelectV2(Less(x0,x1),d0,ZerosLike(d0))",
     true},
    {"Minimum", "SelectV2(Less(x1,x0),ZerosLike(d0),d0);SelectV2(Less(x1,x0),d0,ZerosLike(d0))",
     true},
    {"Mul", "Mul(d0,x1);Mul(d0,x0)", true},
    {"Pow",
     "Mul(Mul(d0,x1),Pow(x0,Sub(x1,OnesLike(x1))));"
     "Mul(Mul(d0,y0),SelectV2(Less(ZerosLike(x0),x0),Log(x0),ZerosLike(x0)))",
     true},
    {"SelectV2", ";SelectV2(x0,d0,ZerosLike(d0));SelectV2(x0,ZerosLike(d0),d0)", true},
    {"SquaredDifference", "Mul(Add(d0,d0),Sub(x0,x1));Mul(Add(d0,d0),Sub(x1,x0))", true},
    {"Sub", "d0;Neg(d0)", true},
    {"BroadcastTo", "d0", true},
    {"Fill", ";d0", true},
    {"Select", ";Select(x0,d0,ZerosLike(d0));Select(x0,ZerosLike(d0),d0)"},

    {"Sum", "SPREAD"},
    {"Mean", "RealDiv(SPREAD,Sum[keep_dims](OnesLike(x0),x1))"},
    {"Max Min",
     "RealDiv(Mul(SPREAD,Cast[DstT=T](Equal(x0,Reshape(y0,KEPT)))),"
     "Sum[keep_dims](Cast[DstT=T](Equal(x0,Reshape(y0,KEPT))),x1))"},

    {"ExpandDims Reshape Squeeze", "Reshape(d0,Shape(x0))"},
    {"Gather", "UnsortedSegmentSum(d0,x1,Gather(Shape(x0),ZerosLike(Rank(x0))))"},
    {"GatherNd", "ScatterNd(x1,d0,Shape[out_type=Tindices](x0))"},
    {"ResourceGather", "UnsortedSegmentSum(d0,x1,Gather(VariableShape(x0),ZerosLike(Rank(x1))))"},
    {"ReverseV2", "ReverseV2(d0,x1)"},
    {"Slice",
     "StridedSliceGrad(Shape[out_type=Index](x0),x1,Add(x1,Shape[out_type=Index](y0)),OnesLike(x1),"
     "d0)"},
    {"StridedSlice", "StridedSliceGrad[*](Shape[out_type=Index](x0),x1,x2,x3,d0)"},
    {"Transpose", "Transpose(d0,InvertPermutation(x1))"},

    {"AvgPool", "AvgPoolGrad[*](Shape(x0),d0)"},
    {"BiasAdd", "d0;BiasAddGrad[*](d0)"},
    {"Conv2D", "Conv2DBackpropInput[*](Shape(x0),x1,d0);Conv2DBackpropFilter[*](x0,Shape(x1),d0)"},
    {"LogSoftmax", "Sub(d0,Mul(Exp(y0),Sum[keep_dims](d0,Neg(OnesLike(Rank(x0))))))"},
    {"MaxPool", "MaxPoolGrad[*](x0,y0,d0)"},
    {"Softmax", "Mul(y0,Sub(d0,Sum[keep_dims](Mul(d0,y0),Neg(OnesLike(Rank(x0))))))"},
    {"SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits",
     "Mul(ExpandDims(d0,Rank(d0)),y1)"},
};

// `gradient`, summed over the axes along which input `i` was broadcast.
std::string Unbroadcast(std::string_view gradient, int i) {
  return absl::Substitute("Reshape(Sum($0,BroadcastGradientArgs(Shape(x$1),Shape($0))),Shape(x$1))",
                          gradient, i);
}

std::string ProductRule(const Node& node, int i) {
  const bool is_batched = node.op != "MatMul";
  const std::string_view flags[] = {is_batched ? "adj_x" : "transpose_a",
                                    is_batched ? "adj_y" : "transpose_b"};
  const auto is_set = [&](int operand) {
    const bool* flag = node.attributes->Get<bool>(flags[operand]);
    return flag != nullptr && *flag;
  };
  // The other operand goes on its own side, transposed. A transposed operand transposes all that.
  const int side = is_set(i) ? i : 1 - i;
  std::string operands[2];
  std::vector<std::string_view> transposed;
  operands[side] = absl::StrCat("x", 1 - i);
  operands[1 - side] = "d0";
  if (is_set(1 - i) == is_set(i)) transposed.push_back(flags[side]);
  if (is_set(i)) transposed.push_back(flags[1 - side]);
  const std::string product = absl::StrCat(node.op, "[", absl::StrJoin(transposed, ","), "](",
                                           operands[0], ",", operands[1], ")");
  return is_batched ? Unbroadcast(product, i) : product;
}

// "d0,d1" from "d$0" and 2.
std::string Listed(std::string_view pattern, int count) {
  std::vector<std::string> items(count);
  for (int i = 0; i < count; ++i) items[i] = absl::Substitute(pattern, i);
  return absl::StrJoin(items, ",");
}

}  // namespace

std::optional<std::string> GradientRule(const Node& node, int i, int inputs, int outputs) {
  for (const char* name : {"T", "SrcT", "DstT"}) {
    const DType* dtype = node.attributes->Get<DType>(name);
    if (dtype != nullptr && IsComplex(*dtype)) return std::nullopt;
    if (dtype != nullptr && node.op == "Cast" && !IsFloat(*dtype)) return "";
  }
  if (node.op == "AddN") return "d0";
  if (node.op == "IdentityN") return absl::StrCat("d", i);
  if (node.op == "Pack") return absl::StrCat("Unpack[*,num=N](d0).", i);
  if (node.op == "Unpack") return absl::StrCat("Pack[*](", Listed("d$0", outputs), ")");
  if (node.op == "Split")
    return i == 0 ? "" : absl::StrCat("ConcatV2(", Listed("d$0", outputs), ",x0)");
  if (node.op == "SplitV")
    return i > 0 ? "" : absl::StrCat("ConcatV2(", Listed("d$0", outputs), ",x2)");
  if (node.op == "ConcatV2") {
    if (i + 1 == inputs) return "";
    return absl::Substitute("Slice(d0,ConcatOffset[*](x$0,$1).$2,Shape(x$2))", inputs - 1,
                            Listed("Shape(x$0)", inputs - 1), i);
  }
  if (i < 2 && (node.op == "MatMul" || node.op == "BatchMatMul" || node.op == "BatchMatMulV2"))
    return ProductRule(node, i);
  for (const Rule& rule : kRules) {
    const std::vector<std::string_view> ops = absl::StrSplit(rule.ops, ' ');
    if (std::ranges::find(ops, node.op) == ops.end()) continue;
    const std::vector<std::string_view> formulas = absl::StrSplit(rule.formulas, ';');
    if (i >= std::ssize(formulas) || formulas[i].empty()) return "";
    std::string formula =
        absl::StrReplaceAll(formulas[i], {{"SPREAD", "BroadcastTo(Reshape(d0,KEPT),Shape(x0))"}});
    absl::StrReplaceAll({{"KEPT", "Shape(Sum[keep_dims](x0,x1))"}}, &formula);
    return rule.broadcasts ? Unbroadcast(formula, i) : formula;
  }
  return std::nullopt;
}

}  // namespace berth

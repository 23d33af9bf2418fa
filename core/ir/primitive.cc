#include "core/ir/primitive.h"

#include <array>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace berth {
namespace {

template <typename Enum, size_t kCount>
std::string_view Pick(const std::array<std::string_view, kCount>& names, Enum value) {
  return names[static_cast<size_t>(value)];
}

std::string_view CombinerName(Combiner combiner) {
  return Pick<Combiner, 7>({"sum", "product", "min", "max", "argmin", "argmax", "replace"},
                           combiner);
}

// Appends fields to a string so that different sequences give different strings.
class KeyWriter {
 public:
  template <typename... Fields>
  void operator()(const Fields&... fields) {
    (Write(fields), ...);
  }

  std::string Finish() && { return std::move(key_); }

 private:
  template <typename T>
    requires std::is_scalar_v<T>
  void Write(T value) {
    key_.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }

  template <typename List>
    requires requires(const List& list) { list.size(); }
  void Write(const List& list) {
    Write(static_cast<uint16_t>(list.size()));
    for (const auto& element : list) Write(element);
  }

  void Write(const Term& term) { (*this)(term.op, term.dtype, term.arguments, term.immediate); }
  void Write(const Expression& expression) { (*this)(expression.terms, expression.results); }
  void Write(const Layout& layout) { (*this)(layout.dtype, layout.shape, layout.strides); }
  void Write(const Window& window) {
    (*this)(window.size, window.strides, window.dilations, window.padding_before);
  }

  std::string key_;
};

}  // namespace

const Expression* FormulaOf(const Primitive& primitive) {
  return std::visit(
      [](const auto& each) -> const Expression* {
        if constexpr (requires { each.expression; }) return &each.expression;
        return nullptr;
      },
      primitive);
}

Expression* FormulaOf(Primitive& primitive) {
  return const_cast<Expression*>(FormulaOf(std::as_const(primitive)));
}

std::string PrimitiveString(const Primitive& primitive) {
  using absl::StrCat;
  return std::visit(
      absl::Overload{
          [](const Map& map) {
            return map.expression.IsIdentity() ? "copy" : "map " + map.expression.ToString();
          },
          [](const Reduce& reduce) {
            return StrCat("reduce ", CombinerName(reduce.combiner), " of ",
                          reduce.expression.ToString());
          },
          [](const MapRows& rows) {
            const auto name = [](std::string* out, Combiner each) { *out += CombinerName(each); };
            return StrCat("map rows with ", absl::StrJoin(rows.combiners, ", ", name), " of ",
                          rows.expression.ToString());
          },
          [](const Scan& scan) { return StrCat("scan ", CombinerName(scan.combiner)); },
          [](const MatMul& matmul) {
            return StrCat("matmul", matmul.accumulate ? " add" : "",
                          Pick<MatMul::Epilogue, 3>({"", " bias", " bias relu"}, matmul.epilogue));
          },
          [](const Convolution& convolution) {
            return StrCat("convolution",
                          Pick<Convolution::Kind, 3>({"", " input gradient", " filter gradient"},
                                                     convolution.kind));
          },
          [](const Pool& pool) {
            return StrCat(
                "pool ", Pick<Pool::Kind, 4>({"max", "average", "max gradient", "average gradient"},
                                             pool.kind));
          },
          [](const Gather&) { return StrCat("gather"); },
          [](const Scatter& scatter) { return StrCat("scatter ", CombinerName(scatter.combiner)); },
          [](const Sort& sort) { return StrCat("sort", sort.descending ? " descending" : ""); },
          [](const Compact&) { return StrCat("compact"); },
          [](const Random& random) {
            return StrCat("random ", Pick<Random::Distribution, 4>(
                                         {"uniform", "normal", "truncated normal", "bits"},
                                         random.distribution));
          },
          [](const CheckRange& check) {
            return StrCat("check in [", check.low, ", ", check.high, ")");
          },
      },
      primitive);
}

std::string SpecString(const KernelSpec& spec) {
  const auto describe = [](const std::vector<Layout>& layouts) {
    std::string text;
    for (const Layout& layout : layouts) {
      absl::StrAppend(&text, " ", layout.dtype, ShapeString(layout.shape));
      if (!layout.IsDense()) absl::StrAppend(&text, "/", ShapeString(layout.strides));
    }
    return text;
  };
  return absl::StrCat(PrimitiveString(spec.primitive), " from", describe(spec.inputs), " to",
                      describe(spec.outputs));
}

std::string Fingerprint(const KernelSpec& spec) {
  KeyWriter write;
  write(static_cast<uint8_t>(spec.primitive.index()), spec.inputs, spec.outputs, spec.host_inputs,
        spec.allow_tf32);
  std::visit(absl::Overload{
                 [&](const Map& map) { write(map.expression); },
                 [&](const Reduce& r) { write(r.expression, r.combiner, r.axes); },
                 [&](const MapRows& r) { write(r.expression, r.combiners, r.axes); },
                 [&](const Scan& scan) { write(scan.combiner); },
                 [&](const MatMul& matmul) { write(matmul.accumulate, matmul.epilogue); },
                 [&](const Convolution& c) { write(c.kind, c.window, c.groups); },
                 [&](const Pool& pool) { write(pool.kind, pool.window); },
                 [](const Gather&) {},
                 [&](const Scatter& scatter) { write(scatter.combiner); },
                 [&](const Sort& sort) { write(sort.descending); },
                 [](const Compact&) {},
                 [&](const Random& random) { write(random.distribution); },
                 [&](const CheckRange& check) { write(check.low, check.high); },
             },
             spec.primitive);
  return std::move(write).Finish();
}

}  // namespace berth

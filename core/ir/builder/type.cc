#include "core/ir/builder/type.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/ir/builder/value.h"

namespace berth {
namespace {

using Kind = Type::Kind;

PartialShape JoinDeclared(const PartialShape& a, const PartialShape& b) {
  if (!a.dims || !b.dims || a.dims->size() != b.dims->size()) return {};
  PartialShape joined = a;
  for (size_t i = 0; i < a.dims->size(); ++i) {
    if ((*a.dims)[i] != (*b.dims)[i]) (*joined.dims)[i] = -1;
  }
  return joined;
}

Type JoinParts(Type joined, const Type& other) {
  if (joined.parts.size() != other.parts.size()) return {Kind::kAnything};
  std::ranges::transform(joined.parts, other.parts, joined.parts.begin(), Join);
  return joined;
}

}  // namespace

Type Type::Of(const Datum& datum) {
  if (const Shape* shape = ShapeIn(datum)) return Tensor(DTypeIn(datum), *shape);
  if (auto resource = ObjectIn<Resource>(datum)) {
    return {.kind = Kind::kResource, .resource = std::move(resource)};
  }
  if (const auto typed = ObjectIn<TypedObject>(datum)) return typed->type();
  return std::holds_alternative<std::monostate>(datum) ? Type{} : Opaque();
}

void Type::AppendKey(std::string& key) const {
  absl::StrAppend(&key, static_cast<int>(kind), ",", static_cast<int>(dtype), ",");
  if (shape.dims) {
    for (const int64_t size : *shape.dims) absl::StrAppend(&key, size, "x");
    key += ']';
  }
  if (constant.valid()) {
    key += '=';
    key.append(reinterpret_cast<const char*>(constant.data()), constant.bytes());
  }
  if (kind != Kind::kTensor) {
    absl::StrAppend(&key, reinterpret_cast<uintptr_t>(resource.get()), ",", length, ",",
                    site.size(), ",", site, "(");
    for (const Type& part : parts) part.AppendKey(key);
  }
  key += ';';
}

Type Join(const Type& a, const Type& b) {
  if (a.kind == Kind::kNothing) return b;
  if (b.kind == Kind::kNothing || a == b) return a;
  if (a.kind != b.kind || a.dtype != b.dtype) return {Kind::kAnything};
  switch (a.kind) {
    case Kind::kTensor:
      return a.shape == b.shape ? Type::Declared(a.dtype, a.shape) : Type::OpenTensor(a.dtype);
    case Kind::kList: {
      Type joined = a;
      joined.shape = JoinDeclared(a.shape, b.shape);
      if (a.length != b.length) joined.length = -1;
      return JoinParts(std::move(joined), b);
    }
    case Kind::kOptional:
      if (a.parts.empty() || b.parts.empty()) return a.parts.empty() ? b : a;
      return JoinParts(a, b);
    default:
      return {Kind::kAnything};
  }
}

std::string Value::Describe() const {
  if (is_tensor()) return DescribeTensor(dtype(), shape());
  switch (type_ == nullptr ? Kind::kNothing : type_->kind) {
    case Kind::kNothing:
      return "nothing";
    case Kind::kTensor:
      return absl::StrCat(type_->dtype, type_->shape.ToString());
    case Kind::kResource:
      return absl::StrCat("a handle to \"", type_->resource->name(), "\"");
    case Kind::kReference:
      return absl::StrCat("the variable \"", type_->resource->name(), "\"");
    case Kind::kList:
      return absl::StrCat("a list of ", type_->dtype);
    case Kind::kOptional:
      return "an optional";
    case Kind::kArray:
      return "a handle to a TensorArray or stack";
    default:
      return "an object";
  }
}

}  // namespace berth

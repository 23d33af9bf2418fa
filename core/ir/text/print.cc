#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/ir/numbers.h"
#include "core/ir/text/fields.h"
#include "core/ir/text/text.h"

namespace berth {
namespace {

std::string FieldText(const std::string& text) {
  return absl::StrCat("\"", absl::CHexEscape(text), "\"");
}

template <typename Field>
std::string FieldText(const Field& field) {
  if constexpr (std::is_enum_v<Field> || std::is_same_v<Field, bool>) {
    return std::string(ValueNames(field)[static_cast<size_t>(field)]);
  } else if constexpr (std::is_integral_v<Field>) {
    return absl::StrCat(field);
  } else {
    std::vector<std::string> elements;
    elements.reserve(field.size());
    for (const typename Field::value_type& element : field) elements.push_back(FieldText(element));
    return absl::StrCat("[", absl::StrJoin(elements, ","), "]");
  }
}

template <typename Kind>
std::vector<std::string> FieldTexts(const Kind& kind) {
  std::vector<std::string> fields;
  VisitFields(kind, [&](std::string_view name, const auto& field) {
    fields.push_back(absl::StrCat(name, "=", FieldText(field)));
  });
  return fields;
}

std::string ElementsText(const HostTensor& tensor) {
  std::vector<std::string> elements(tensor.elements());
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    elements[i] = tensor.dtype() == DType::kString ? FieldText(tensor.values<std::string>()[i])
                                                   : NumberText(tensor, i);
  }
  return absl::StrCat("{", absl::StrJoin(elements, ", "), "}");
}

std::string TypeText(const ValueSpec& value) {
  if (value.is_box) return "box";
  return absl::StrCat(value.on_host ? "host " : "", DescribeTensor(value.dtype, value.shape));
}

class Printer {
 public:
  explicit Printer(const Module& module)
      : module_(module),
        numbers_(module.values.size(), -1),
        variable_numbers_(module.variables.size(), -1) {}

  std::string Run() && {
    for (const ValueId id : module_.parameters) absl::StrAppend(&text_, Name(id), " = parameter\n");
    for (const Operation& operation : module_.operations) Print(operation);
    std::vector<Access> results;
    results.reserve(module_.results.size());
    for (const ValueId id : module_.results) results.push_back({id});
    const std::string list = List(results);
    absl::StrAppend(&text_, "return", results.empty() ? "" : " ", list, "\n");
    return std::move(text_);
  }

 private:
  // Declares a constant when it is first named.
  std::string Name(ValueId id) {
    const bool is_new = numbers_[id] < 0;
    if (is_new) numbers_[id] = named_++;
    std::string name = absl::StrCat("%", numbers_[id]);
    const ValueSpec& value = module_.values[id];
    if (!is_new || !value.constant) return name;
    absl::StrAppend(&text_, name, " = constant");
    if (const auto* tensor = std::get_if<HostTensor>(&*value.constant)) {
      absl::StrAppend(&text_, " ", value.is_box ? tensor->Describe() + " " : "",
                      ElementsText(*tensor));
    }
    absl::StrAppend(&text_, " : ", TypeText(value), "\n");
    return name;
  }

  std::string VariableName(const Operation& effect) {
    int& number = variable_numbers_[effect.variable];
    if (number < 0) {
      number = named_variables_++;
      const auto& [variable, shape] = module_.variables[effect.variable];
      absl::StrAppend(&text_, "@", number, " = variable ", FieldText(variable->name()),
                      effect.Is<BindVariable>() ? " unbound" : "", " : ",
                      DescribeTensor(variable->dtype(), shape), "\n");
    }
    return absl::StrCat(" @", number);
  }

  std::string List(absl::Span<const Access> accesses) {
    return absl::StrJoin(accesses, ", ", [this](std::string* out, const Access& access) {
      *out += Name(access.value);
      const Layout& layout = access.layout;
      if (access == module_.Whole(access.value)) return;
      *out += ShapeString(layout.shape);
      if (!layout.IsDense()) {
        Dims strides = layout.strides;
        for (int axis = 0; axis < layout.rank(); ++axis) {
          if (layout.shape[axis] == 1) strides[axis] = 0;
        }
        absl::StrAppend(out, "{", absl::StrJoin(strides, ","), "}");
      }
      if (access.offset != 0) absl::StrAppend(out, "+", access.offset);
    });
  }

  void Print(const Operation& operation) {
    std::string line(NameOf(operation));
    VisitKind(operation, [&]<typename Kind>(const Kind& kind) {
      std::vector<std::string> fields = FieldTexts(kind);
      const std::vector<std::string> defaults = FieldTexts(Kind{});
      std::erase_if(fields, [&](const auto& field) { return std::ranges::count(defaults, field); });
      if (!fields.empty()) absl::StrAppend(&line, "<", absl::StrJoin(fields, ", "), ">");
      if constexpr (requires { kind.expression; }) {
        absl::StrAppend(&line, " {", kind.expression.ToString(), "}");
      }
    });
    if (operation.variable >= 0) line += VariableName(operation);
    if (!operation.operands.empty()) absl::StrAppend(&line, " ", List(operation.operands));
    if (!operation.results.empty()) {
      line = absl::StrCat(List(operation.results), " = ", line, " : ",
                          absl::StrJoin(operation.results, ", ", [this](auto* out, auto& result) {
                            *out += TypeText(module_.values[result.value]);
                          }));
    }
    if (operation.ClosesRegion() && depth_ > 0) --depth_;
    absl::StrAppend(&text_, std::string(2 * depth_, ' '), line, "\n");
    if (operation.OpensRegion()) ++depth_;
  }

  const Module& module_;
  std::vector<int> numbers_;
  std::vector<int> variable_numbers_;
  int named_ = 0;
  int named_variables_ = 0;
  size_t depth_ = 0;
  std::string text_;
};

}  // namespace

std::string PrintModule(const Module& module) { return Printer(module).Run(); }

}  // namespace berth

#include <algorithm>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "core/ir/numbers.h"
#include "core/ir/text/fields.h"
#include "core/ir/text/parse_formula.h"
#include "core/ir/text/text.h"
#include "core/ir/verify.h"

namespace berth {
namespace {

// The alternative of a variant whose place `names` gives `name`.
template <typename Variant, size_t kPlace = 0>
std::optional<Variant> Named(absl::Span<const std::string_view> names, std::string_view name) {
  if constexpr (kPlace == std::variant_size_v<Variant>) {
    return std::nullopt;
  } else {
    if (names[kPlace] == name) return Variant(std::in_place_index<kPlace>);
    return Named<Variant, kPlace + 1>(names, name);
  }
}

void ParseField(Tokens& tokens, std::string& text) {
  const std::string_view quoted = tokens.peek();
  if (quoted.size() < 2 || quoted[0] != '"' ||
      !absl::CUnescape(quoted.substr(1, quoted.size() - 2), &text)) {
    tokens.Fail("a quoted string");
  }
  tokens.Next();
}

template <typename Field>
void ParseField(Tokens& tokens, Field& field) {
  if constexpr (std::is_enum_v<Field> || std::is_same_v<Field, bool>) {
    const std::vector<std::string_view> names = ValueNames(field);
    const auto found = std::ranges::find(names, tokens.peek());
    if (found == names.end()) return tokens.Fail("one of the field's values");
    field = static_cast<Field>(found - names.begin());
    tokens.Next();
  } else if constexpr (std::is_integral_v<Field>) {
    if (!absl::SimpleAtoi(tokens.peek(), &field)) tokens.Fail("an integer");
    tokens.Next();
  } else {
    tokens.Expect("[");
    tokens.ListUntil("]", [&] {
      typename Field::value_type element{};
      ParseField(tokens, element);
      field.push_back(std::move(element));
    });
  }
}

// An access whose value may have no type yet.
struct Spelled {
  std::string_view name;
  std::optional<Shape> shape = std::nullopt;
  std::optional<Dims> strides = std::nullopt;
  int64_t offset = 0;
};

class LineParser {
 public:
  // What the lines so far have made.
  struct State {
    const TextBindings& bindings;
    Module module = {};
    std::map<std::string_view, ValueId> values = {};
    std::map<std::string_view, int32_t> variables = {};
    std::map<std::string, std::shared_ptr<Variable>> by_name = bindings.variables;
  };

  LineParser(State& state, std::string_view line, int32_t number)
      : state_(state), module_(state.module), tokens_(line), number_(number) {}

  absl::Status Run() && {
    if (tokens_.peek().starts_with('@')) {
      ParseVariable();
    } else if (tokens_.Take("return")) {
      for (const Access& result : ParseOperands()) module_.results.push_back(result.value);
    } else if (!tokens_.peek().empty()) {
      const std::vector<Spelled> results = ParseAccesses();
      if (!results.empty()) tokens_.Expect("=");
      if (results.size() == 1 && tokens_.Take("parameter")) {
        module_.parameters.push_back(Define(results[0], {.is_box = true}).value);
      } else if (results.size() == 1 && tokens_.Take("constant")) {
        ParseConstant(results[0]);
      } else {
        ParseOperation(results);
      }
    }
    tokens_.Expect("");
    return tokens_.status();
  }

 private:
  Shape ParseShape() {
    Shape shape;
    ParseField(tokens_, shape);
    if (ValidateShape(shape).ok()) return shape;
    tokens_.Fail("a valid shape before this");
    return {};
  }

  ValueSpec ParseType() {
    if (tokens_.Take("box")) return {.is_box = true};
    ValueSpec value{.on_host = tokens_.Take("host")};
    value.dtype = DTypeNamed(tokens_.peek());
    if (value.dtype == DType::kInvalid) tokens_.Fail("a type");
    tokens_.Next();
    value.shape = ParseShape();
    return value;
  }

  std::vector<Spelled> ParseAccesses() {
    std::vector<Spelled> accesses;
    while (tokens_.peek().starts_with('%')) {
      Spelled& access = accesses.emplace_back(Spelled{tokens_.Next()});
      if (tokens_.peek() == "[") access.shape = ParseShape();
      if (tokens_.Take("{")) {
        Dims& strides = access.strides.emplace();
        tokens_.ListUntil("}", [&] { ParseField(tokens_, strides.emplace_back()); });
      }
      if (tokens_.Take("+")) ParseField(tokens_, access.offset);
      if (!tokens_.Take(",")) break;
    }
    return accesses;
  }

  Access Resolve(const Spelled& spelled, ValueId value) const {
    Access access = module_.Whole(value);
    if (spelled.shape) access.layout = Layout::Dense(access.layout.dtype, *spelled.shape);
    if (spelled.strides) access.layout.strides = *spelled.strides;
    access.offset = spelled.offset;
    return access;
  }

  Access Define(const Spelled& spelled, ValueSpec value) {
    value.origin = number_;
    const ValueId id = module_.AddValue(std::move(value));
    if (!state_.values.emplace(spelled.name, id).second) {
      tokens_.Fail(absl::StrCat("a new name in place of ", spelled.name));
    }
    return Resolve(spelled, id);
  }

  std::vector<Access> ParseOperands() {
    std::vector<Access> operands;
    for (const Spelled& spelled : ParseAccesses()) {
      if (const auto found = state_.values.find(spelled.name); found != state_.values.end()) {
        operands.push_back(Resolve(spelled, found->second));
      } else {
        tokens_.Fail(absl::StrCat("a definition of ", spelled.name, " before this"));
      }
    }
    return operands;
  }

  // The tokens from after a "{" on, if one comes next. This then moves past its "}".
  std::optional<Tokens> SkipBraces() {
    if (!tokens_.Take("{")) return std::nullopt;
    const Tokens inside = tokens_;
    while (!tokens_.peek().empty() && tokens_.peek() != "}") tokens_.Next();
    tokens_.Expect("}");
    return inside;
  }

  void ParseVariable() {
    const std::string_view label = tokens_.Next();
    tokens_.Expect("=");
    tokens_.Expect("variable");
    std::string name;
    ParseField(tokens_, name);
    const bool is_unbound = tokens_.Take("unbound");
    tokens_.Expect(":");
    const ValueSpec type = ParseType();
    std::shared_ptr<Variable>& variable = state_.by_name[name];
    if (variable == nullptr) {
      variable = std::make_shared<Variable>(name, type.dtype, PartialShape{type.shape});
    }
    state_.variables[label] = static_cast<int32_t>(module_.variables.size());
    module_.variables.push_back({variable, type.shape});
    if (!is_unbound) module_.assumptions.push_back({variable, type.shape});
  }

  void ParseConstant(const Spelled& name) {
    std::optional<ValueSpec> contents;
    if (tokens_.peek() != "{" && tokens_.peek() != ":") contents = ParseType();
    std::optional<Tokens> elements = SkipBraces();
    tokens_.Expect(":");
    ValueSpec value = ParseType();
    // Outside a box, strings are ids.
    const DType own = value.dtype == DType::kString ? DType::kInt64 : value.dtype;
    if (!value.is_box) contents = ValueSpec{.dtype = own, .shape = value.shape};
    value.constant = Datum();
    if (contents && tokens_.status().ok()) value.constant = ParseElements(elements, *contents);
    Define(name, std::move(value));
  }

  HostTensor ParseElements(std::optional<Tokens>& elements, const ValueSpec& type) {
    const absl::StatusOr<HostTensor> tensor = HostTensor::Allocate(type.dtype, type.shape);
    int64_t count = 0;
    if (elements && tensor.ok()) {
      elements->ListUntil("}", [&] {
        if (count == tensor->elements()) return elements->Fail("no more");
        if (type.dtype == DType::kString) {
          return ParseField(*elements, tensor->values<std::string>()[count++]);
        }
        if (!SetNumber(elements->Next(), *tensor, count++)) elements->Fail("a number");
      });
    }
    if (!elements || !tensor.ok() || !elements->status().ok() || count != tensor->elements()) {
      tokens_.Fail(absl::StrCat("the elements of ", DescribeTensor(type.dtype, type.shape)));
    }
    return tensor.value_or(HostTensor());
  }

  void ParseFields(Operation& operation) {
    tokens_.ListUntil(">", [&] {
      bool is_known = false;
      VisitKind(operation, [&](auto& kind) {
        VisitFields(kind, [&](std::string_view name, auto& field) {
          if (is_known || !tokens_.Take(name)) return;
          is_known = true;
          tokens_.Expect("=");
          ParseField(tokens_, field);
        });
      });
      if (!is_known) tokens_.Fail("one of its fields");
    });
  }

  void ParseOperation(const std::vector<Spelled>& results) {
    std::optional<Operation::Kind> kind = Named<Operation::Kind>(kOperationNames, tokens_.peek());
    if (auto primitive = Named<Primitive>(kPrimitiveNames, tokens_.peek())) {
      kind = Launch{*std::move(primitive), [](int64_t position, int64_t value) {
                      return InvalidArgument("element ", position, " is out of range: ", value);
                    }};
    }
    if (!kind) return tokens_.Fail("an operation");
    tokens_.Next();
    Operation operation{.kind = *std::move(kind), .origin = number_};
    if (tokens_.Take("<")) ParseFields(operation);
    std::optional<Tokens> formula = SkipBraces();
    if (const auto found = state_.variables.find(tokens_.peek()); found != state_.variables.end()) {
      tokens_.Next();
      operation.variable = found->second;
    }
    operation.operands = ParseOperands();
    for (const Spelled& result : results) {
      tokens_.Expect(&result == results.data() ? ":" : ",");
      operation.results.push_back(Define(result, ParseType()));
    }
    VisitKind(operation, [&](auto& each) {
      if constexpr (requires { each.expression; }) {
        std::vector<Access> inputs = operation.operands;
        if constexpr (requires { each.combiners; }) {
          inputs.insert(inputs.end(), each.combiners.size(), {.layout = {DType::kFloat32}});
        }
        if (formula) each.expression = ParseFormula(*formula, inputs);
      } else if constexpr (requires { each.function; }) {
        each.function = FunctionNamed(each.name);
      }
    });
    if (formula && !formula->status().ok()) {
      tokens_.Fail(absl::StrCat("a formula (", formula->status().message(), ")"));
    }
    module_.operations.push_back(std::move(operation));
  }

  HostFunction FunctionNamed(const std::string& name) const {
    const auto found = state_.bindings.functions.find(name);
    if (found != state_.bindings.functions.end()) return found->second;
    return [name](HostCall&) { return NotFound("there is no function \"", name, "\""); };
  }

  State& state_;
  Module& module_;
  Tokens tokens_;
  const int32_t number_;
};

}  // namespace

absl::StatusOr<Module> ParseModule(std::string_view text, const TextBindings& bindings) {
  LineParser::State state{bindings};
  int32_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    if (const absl::Status status = LineParser(state, line, ++number).Run(); !status.ok()) {
      return InvalidArgument("line ", number, ": ", status.message());
    }
  }
  if (const absl::Status verdict = Verify(state.module); !verdict.ok()) {
    return InvalidArgument(verdict.message());
  }
  return std::move(state.module);
}

}  // namespace berth

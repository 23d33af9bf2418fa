#include "core/base/diagnosis.h"

#include <string_view>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "core/base/utf8.h"
#include "proto/berth/v1/diagnosis.pb.h"

namespace berth {
namespace {

constexpr std::string_view kPayloadType = "type.googleapis.com/berth.v1.Diagnoses";
constexpr size_t kMostShown = 20;

Diagnosis FromProto(const v1::Diagnosis& proto) {
  Diagnosis diagnosis{.kind = static_cast<Diagnosis::Kind>(proto.kind()),
                      .code = static_cast<absl::StatusCode>(proto.code()),
                      .message = proto.message(),
                      .fix = proto.fix()};
  for (const auto& node : proto.nodes()) diagnosis.nodes.push_back({node.name(), node.op()});
  for (const auto& fact : proto.facts()) diagnosis.facts.emplace_back(fact.key(), fact.value());
  return diagnosis;
}

}  // namespace

std::string Diagnosis::ToString() const {
  return fix.empty() ? message : absl::StrCat(message, "\n", fix);
}

void Diagnosis::ToProto(v1::Diagnosis& proto) const {
  proto.set_kind(static_cast<v1::Diagnosis::Kind>(kind));
  proto.set_code(static_cast<int>(code));
  proto.set_message(ToValidUtf8(message));
  proto.set_fix(ToValidUtf8(fix));
  for (const Node& node : nodes) {
    auto& added = *proto.add_nodes();
    added.set_name(ToValidUtf8(node.name));
    added.set_op(ToValidUtf8(node.op));
  }
  for (const auto& [key, value] : facts) {
    auto& added = *proto.add_facts();
    added.set_key(key);
    added.set_value(ToValidUtf8(value));
  }
}

absl::Status Refusal(const std::vector<Diagnosis>& diagnoses) {
  v1::Diagnoses payload;
  std::string text;
  for (size_t i = 0; i < diagnoses.size(); ++i) {
    diagnoses[i].ToProto(*payload.add_diagnoses());
    if (i < kMostShown) absl::StrAppend(&text, i == 0 ? "" : "\n\nAlso: ", diagnoses[i].ToString());
  }
  if (diagnoses.size() > kMostShown) {
    absl::StrAppend(&text, "\n\nAnd ", diagnoses.size() - kMostShown, " more.");
  }
  absl::Status status(diagnoses.front().code, ToValidUtf8(text));
  status.SetPayload(kPayloadType, payload.SerializeAsCord());
  return status;
}

std::vector<Diagnosis> AttachedDiagnoses(const absl::Status& status) {
  std::vector<Diagnosis> diagnoses;
  v1::Diagnoses payload;
  if (const auto bytes = status.GetPayload(kPayloadType);
      bytes && payload.ParseFromString(*bytes)) {
    for (const v1::Diagnosis& proto : payload.diagnoses()) diagnoses.push_back(FromProto(proto));
  }
  return diagnoses;
}

std::vector<Diagnosis> Blame(const Diagnosis::Node& node, const absl::Status& failure) {
  std::vector<Diagnosis> diagnoses = AttachedDiagnoses(failure);
  if (!diagnoses.empty()) return diagnoses;
  return {
      {.kind = absl::IsUnimplemented(failure) ? Diagnosis::Kind::kUnsupportedOp
                                              : Diagnosis::Kind::kOpFailure,
       .code = failure.code(),
       .message = absl::StrCat(failure.message(), "\nAt node \"", node.name, "\" (", node.op, ")."),
       .nodes = {node}}};
}

}  // namespace berth

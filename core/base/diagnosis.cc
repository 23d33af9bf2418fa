#include "core/base/diagnosis.h"

#include <string_view>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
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

// The length of the valid UTF-8 character that `text` begins with, or 0.
size_t CharacterLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int first = byte(0);
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  const int low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  const int high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  const size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

// Messages quote users' bytes, and a proto string must be UTF-8.
std::string AsUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    valid += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return valid;
}

}  // namespace

std::string Diagnosis::ToString() const {
  return fix.empty() ? message : absl::StrCat(message, "\n", fix);
}

void Diagnosis::ToProto(v1::Diagnosis& proto) const {
  proto.set_kind(static_cast<v1::Diagnosis::Kind>(kind));
  proto.set_code(static_cast<int>(code));
  proto.set_message(AsUtf8(message));
  proto.set_fix(AsUtf8(fix));
  for (const Node& node : nodes) {
    auto& added = *proto.add_nodes();
    added.set_name(AsUtf8(node.name));
    added.set_op(AsUtf8(node.op));
  }
  for (const auto& [key, value] : facts) {
    auto& added = *proto.add_facts();
    added.set_key(key);
    added.set_value(AsUtf8(value));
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
  absl::Status status(diagnoses.front().code, AsUtf8(text));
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

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace berth {
namespace v1 {
class Diagnosis;  // proto/berth/v1/diagnosis.pb.h
}  // namespace v1

// A mistake in a step, or a warning about it. diagnosis.proto explains the fields.
struct Diagnosis {
  enum class Kind : uint8_t {
    kMalformedGraph = 1,
    kUnknownName,
    kUnsupportedOp,
    kMissingFeed,
    kBadFeed,
    kUninitialized,
    kFrame,
    kDeadFetch,
    kOpFailure,
    kLimit,
    kPerformance,
  };

  struct Node {
    std::string name;
    std::string op;
  };

  Kind kind = Kind::kOpFailure;
  absl::StatusCode code = absl::StatusCode::kInvalidArgument;
  std::string message;
  std::vector<Node> nodes = {};
  std::vector<std::pair<std::string, std::string>> facts = {};
  std::string fix = {};

  // The message, then the fix.
  std::string ToString() const;

  void ToProto(v1::Diagnosis& proto) const;
};

// An error that has the code of the first diagnosis, the text of them all, and carries them as
// data. REQUIRES: there is at least one.
absl::Status Refusal(const std::vector<Diagnosis>& diagnoses);

// The diagnoses that `status` carries, if any. The first node of the first is the one at fault.
std::vector<Diagnosis> AttachedDiagnoses(const absl::Status& status);

// The diagnoses that `failure` carries, or else one that puts it down to `node`.
std::vector<Diagnosis> Blame(const Diagnosis::Node& node, const absl::Status& failure);

}  // namespace berth

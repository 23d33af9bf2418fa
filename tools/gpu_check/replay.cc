// A recording is a GraphDef and then RunStepRequests, each behind its length as a varint. Feeds
// have a type and a shape but no values: they are filled with noise here, which keeps the files
// small.

#include "tools/gpu_check/replay.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "core/base/status.h"
#include "core/tensor/tensor_proto.h"
#include "google/protobuf/util/delimited_message_util.h"
#include "proto/tensorflow/master.pb.h"

namespace berth {
namespace {

using google::protobuf::util::ParseDelimitedFromZeroCopyStream;

absl::StatusOr<StepRequest> DecodeStep(const tensorflow::RunStepRequest& proto,
                                       std::mt19937& noise) {
  StepRequest step;
  step.signature.fetches.assign(proto.fetch().begin(), proto.fetch().end());
  step.signature.targets.assign(proto.target().begin(), proto.target().end());
  for (const tensorflow::NamedTensorProto& feed : proto.feed()) {
    BERTH_ASSIGN_OR_RETURN(const DType dtype, DTypeFromProto(feed.tensor().dtype()));
    BERTH_ASSIGN_OR_RETURN(Shape shape, ShapeFromProto(feed.tensor().tensor_shape()));
    const HostTensor& value = step.feeds.emplace_back(dtype, std::move(shape));
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (int64_t i = 0; i < value.elements(); ++i) value.SetDouble(i, uniform(noise));
    step.signature.feeds.push_back(feed.name());
  }
  return step;
}

}  // namespace

absl::StatusOr<Recording> ReadRecording(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  google::protobuf::io::IstreamInputStream input(&file);
  Recording recording;
  bool at_end = false;
  if (!ParseDelimitedFromZeroCopyStream(&recording.graph, &input, &at_end)) {
    return InvalidArgument(path, " is not a recording");
  }
  std::mt19937 noise;  // NOLINT(bugprone-random-generator-seed): every run feeds the same.
  for (tensorflow::RunStepRequest step; ParseDelimitedFromZeroCopyStream(&step, &input, &at_end);
       step.Clear()) {
    BERTH_ASSIGN_OR_RETURN(recording.steps.emplace_back(), DecodeStep(step, noise));
  }
  if (!at_end || recording.steps.size() < 3) return InvalidArgument(path, " is cut short");
  return recording;
}

absl::StatusOr<Stage> Stage::Create(const Recording& recording, std::unique_ptr<Device> device,
                                    EngineOptions options) {
  Stage stage;
  BERTH_ASSIGN_OR_RETURN(stage.engine, Engine::Create(std::move(device), std::move(options)));
  BERTH_ASSIGN_OR_RETURN(stage.session, stage.engine->CreateSession({}));
  BERTH_RETURN_IF_ERROR(stage.session->Extend(recording.graph, std::nullopt).status());
  return stage;
}

absl::StatusOr<Fetched> Replay(const Recording& recording, std::unique_ptr<Device> device) {
  BERTH_ASSIGN_OR_RETURN(const Stage stage, Stage::Create(recording, std::move(device)));
  Fetched fetched;
  for (const StepRequest& step : recording.steps) {
    BERTH_ASSIGN_OR_RETURN(const StepResult result, stage.session->Run(step));
    for (size_t i = 0; i < result.fetches.size(); ++i) {
      fetched.emplace_back(step.signature.fetches[i], result.fetches[i]);
    }
  }
  return fetched;
}

absl::StatusOr<double> Compare(const Fetched& actual, const Fetched& expected, double tolerance) {
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto& [name, right] = expected[i];
    const HostTensor& got = actual[i].second;
    if (got.shape() != right.shape()) {
      return Internal(name, " is ", got.Describe(), ", not ", right.Describe());
    }
    double scale = 1e-30;
    for (int64_t j = 0; j < right.elements(); ++j)
      scale = std::max(scale, std::abs(right.DoubleAt(j)));
    for (int64_t j = 0; j < right.elements(); ++j) {
      const double error = std::abs(got.DoubleAt(j) - right.DoubleAt(j)) / scale;
      if (!(error <= tolerance)) {
        return Internal(name, "[", j, "] is ", got.DoubleAt(j), ", not ", right.DoubleAt(j));
      }
      worst = std::max(worst, error);
    }
  }
  return worst;
}

}  // namespace berth

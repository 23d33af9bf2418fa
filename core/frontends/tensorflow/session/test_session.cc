#include "core/frontends/tensorflow/session/test_session.h"

#include "absl/strings/str_cat.h"
#include "core/device/cpu/cpu_device.h"
#include "core/frontends/tensorflow/ops/standard_ops.h"
#include "core/tensor/tensor_proto.h"
#include "google/protobuf/text_format.h"

namespace berth {

using absl::StrCat;

HostTensor Floats(Shape shape, const std::vector<float>& values) {
  return HostTensor::Of<float>(std::move(shape), values);
}

void SessionTest::Start(EngineOptions engine, const SessionOptions& session,
                        std::unique_ptr<Device> device) {
  session_ = nullptr;
  pending_.Clear();
  engine.verifies_each_pass = true;
  engine_ = *Engine::Create(device ? std::move(device) : *CreateCpuDevice(2), std::move(engine));
  session_ = *GraphSession::Open(*engine_, StandardOps(), session);
}

std::string SessionTest::Add(const std::string& name, const std::string& op, const Names& inputs,
                             const std::string& attributes) {
  tensorflow::NodeDef& node = *pending_.add_node();
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(attributes, &node)) << attributes;
  node.set_name(name);
  node.set_op(op);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  return name;
}

std::string SessionTest::Constant(const std::string& name, const HostTensor& value,
                                  const Names& controls) {
  Add(name, "Const", controls);
  EncodeTensor(value,
               (*pending_.mutable_node()->rbegin()->mutable_attr())["value"].mutable_tensor());
  return name;
}

std::string SessionTest::Placeholder(const std::string& name, DType dtype) {
  Add(name, "Placeholder");
  (*pending_.mutable_node()->rbegin()->mutable_attr())["dtype"].set_type(DTypeToProto(dtype));
  return name;
}

std::string SessionTest::Variable(const std::string& name, const std::string& initial_value) {
  Add(name, "VariableV2", {}, "attr { key: 'dtype' value { type: DT_FLOAT } }");
  Add(name + "/Assign", "Assign", {name, initial_value});
  return name;
}

void SessionTest::BeginLoop(const std::string& name, const Names& initial_values,
                            const std::string& condition) {
  Add(name + "/LoopCond", "LoopCond", {condition});
  for (size_t i = 0; i < initial_values.size(); ++i) {
    const std::string variable =
        Add(StrCat(name, "/", i), "Merge",
            {Invariant(name, initial_values[i]), StrCat(name, "/next_", i)});
    const std::string fork =
        Add(StrCat(name, "/switch_", i), "Switch", {variable, name + "/LoopCond"});
    Add(StrCat(name, "/body_", i), "Identity", {fork + ":1"});
    Add(StrCat(name, "/exit_", i), "Exit", {fork});
  }
}

std::string SessionTest::Invariant(const std::string& loop, const std::string& tensor) {
  return Add(
      StrCat(loop, "/enter_", pending_.node_size()), "Enter", {tensor},
      StrCat("attr { key: 'frame_name' value { s: '", loop.substr(0, loop.find('#')), "' } }"));
}

void SessionTest::EndLoop(const std::string& name, const Names& next) {
  for (size_t i = 0; i < next.size(); ++i)
    Add(StrCat(name, "/next_", i), "NextIteration", {next[i]});
}

StepRequest SessionTest::Request(const Names& fetches, const Feeds& feeds, const Names& targets) {
  if (pending_.node_size() > 0 || pending_.has_library()) {
    EXPECT_EQ(session_->Extend(std::exchange(pending_, {}), std::nullopt).status(),
              absl::OkStatus());
  }
  StepRequest request{.signature = {.fetches = fetches, .targets = targets}};
  for (const auto& [name, value] : feeds) {
    request.signature.feeds.push_back(name);
    request.feeds.push_back(value);
  }
  return request;
}

absl::StatusOr<StepResult> SessionTest::Run(const Names& fetches, const Feeds& feeds,
                                            const Names& targets) {
  return session_->Run(Request(fetches, feeds, targets));
}

std::vector<double> SessionTest::Values(const Names& fetches, const Feeds& feeds,
                                        const Names& targets) {
  const absl::StatusOr<StepResult> result = Run(fetches, feeds, targets);
  EXPECT_EQ(result.status(), absl::OkStatus());
  std::vector<double> values;
  for (const HostTensor& fetch : result.value_or(StepResult{}).fetches) {
    for (int64_t i = 0; i < fetch.elements(); ++i) values.push_back(fetch.DoubleAt(i));
  }
  return values;
}

StepForecast SessionTest::Check(const Names& fetches, const Feeds& feeds, const Names& targets) {
  const absl::StatusOr<StepForecast> forecast =
      session_->Check(Request(fetches, feeds, targets), /*assume_initialized=*/false, nullptr);
  EXPECT_EQ(forecast.status(), absl::OkStatus());
  return forecast.value_or(StepForecast{});
}

int Count(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace berth

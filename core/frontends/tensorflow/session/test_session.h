#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/frontends/tensorflow/session/graph_session.h"
#include "core/runtime/engine.h"
#include "gtest/gtest.h"
#include "proto/tensorflow/graph.pb.h"

namespace berth {

using Feeds = std::vector<std::pair<std::string, HostTensor>>;
using Names = std::vector<std::string>;

HostTensor Floats(Shape shape, const std::vector<float>& values);

// A session on the CPU, with a graph that a test writes node by node. Functions that add a node
// return its name.
class SessionTest : public testing::Test {
 protected:
  SessionTest() { Start({}); }

  // Begins again with an empty graph.
  void Start(EngineOptions engine, const SessionOptions& session = {},
             std::unique_ptr<Device> device = nullptr);

  // `attributes` is the text format of NodeDef's `attr` entries.
  std::string Add(const std::string& name, const std::string& op, const Names& inputs = {},
                  const std::string& attributes = "");
  std::string Constant(const std::string& name, const HostTensor& value,
                       const Names& controls = {});
  std::string Placeholder(const std::string& name, DType dtype = DType::kFloat32);

  // A reference variable, with its initializer "name/Assign".
  std::string Variable(const std::string& name, const std::string& initial_value);

  // The nodes of a while loop. "name/i" is variable i in the test and "name/body_i" in the body.
  // Between the two calls, add the nodes that compute `condition` and `next`.
  // What follows a "#" in `name` is not part of the frame's name.
  void BeginLoop(const std::string& name, const Names& initial_values,
                 const std::string& condition);
  std::string Invariant(const std::string& loop, const std::string& tensor);
  void EndLoop(const std::string& name, const Names& next);  // The results are "name/exit_i".

  StepRequest Request(const Names& fetches, const Feeds& feeds = {}, const Names& targets = {});
  absl::StatusOr<StepResult> Run(const Names& fetches, const Feeds& feeds = {},
                                 const Names& targets = {});

  // All elements of all fetches. Fails the test on an error.
  std::vector<double> Values(const Names& fetches, const Feeds& feeds = {},
                             const Names& targets = {});
  StepForecast Check(const Names& fetches, const Feeds& feeds = {}, const Names& targets = {});

  std::unique_ptr<Engine> engine_;
  std::shared_ptr<GraphSession> session_;
  tensorflow::GraphDef pending_;
};

// How often `part` occurs in `text`.
int Count(const std::string& text, const std::string& part);

}  // namespace berth

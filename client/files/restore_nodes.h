#pragma once

#include "proto/tensorflow/meta_graph.pb.h"

namespace berth {

// Adds what a tf.train.Saver would, to restore every variable of the graph under its own name.
tensorflow::SaverDef AddRestoreNodes(tensorflow::GraphDef& graph);

}  // namespace berth

#pragma once

#include <functional>
#include <map>
#include <memory>

#include "core/io/storage.h"
#include "proto/berth/v1/link.pb.h"

namespace berth {

// Answers the requests of one call of Link.Attend, and trusts none. What has not been committed is
// removed when it is destroyed. For one thread.
class FileServer {
 public:
  // What is offered just now, or why nothing is.
  using Offer = std::function<absl::StatusOr<std::shared_ptr<const Storage>>()>;

  explicit FileServer(Offer offer) : offer_(std::move(offer)) {}

  v1::LinkReply Answer(const v1::LinkRequest& request);

 private:
  absl::Status Serve(const v1::LinkRequest& request, v1::LinkReply& reply);
  absl::Status ServePath(const Storage& files, const v1::LinkRequest& request,
                         v1::LinkReply& reply);
  absl::Status ServeOutput(const v1::LinkRequest& request);

  const Offer offer_;
  std::map<int64_t, std::unique_ptr<OutputFile>> outputs_;
};

}  // namespace berth

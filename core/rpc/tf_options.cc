#include "core/rpc/tf_options.h"

#include <string_view>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace berth {
namespace {

bool IsOn(tensorflow::RewriterConfig::Toggle toggle) {
  return toggle == tensorflow::RewriterConfig::ON ||
         toggle == tensorflow::RewriterConfig::AGGRESSIVE;
}

// `option` is "NAME" or "NAME=TEXT".
absl::Status SetOption(std::string_view option, bool on, TfSessionOptions& options) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(option, absl::MaxSplits('=', 1));
  const auto [name, text] = parts;
  if (option == "ignore_bad_indices") {
    options.session.ignore_bad_indices = on;
  } else if (option == "optimize") {
    if (!on) options.session.disabled_passes.set();
  } else if (name == "pass" && !text.empty()) {
    BERTH_ASSIGN_OR_RETURN(const PassSet passes, ParsePasses(text));
    if (!on) options.session.disabled_passes |= passes;
  } else if (option == "tf32") {
    options.session.precision.allow_tf32 = on;
  } else if (name == "state" && !text.empty()) {
    if (on) options.session.state_name = text;
  } else if (name == "link" && !text.empty()) {  // berth.exec sets it.
    options.session.link = text;
    options.session.link_runs_code = true;
  } else if (name == "token" && !text.empty()) {
    if (on) options.token = text;
  } else {
    // What follows the name may be a token.
    return InvalidArgument("\"berth.", name.substr(0, name.find("berth_")),
                           "\" is an unknown option, or lacks its text. Berth's are "
                           "berth.ignore_bad_indices, berth.optimize, berth.pass=NAME, berth.tf32, "
                           "berth.state=NAME and "
                           "berth.token=TOKEN.");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TfSessionOptions> SessionOptionsFrom(
    const tensorflow::CreateSessionRequest& request) {
  TfSessionOptions options;
  // Above 1, TensorFlow overflows into host memory, which eviction does here in any case.
  const double fraction = request.config().gpu_options().per_process_gpu_memory_fraction();
  if (fraction > 0 && fraction < 1) options.session.memory_fraction = fraction;
  const tensorflow::RewriterConfig& rewrites = request.config().graph_options().rewrite_options();
  if (IsOn(rewrites.auto_mixed_precision())) options.session.precision.dtype = DType::kFloat16;
  if (IsOn(rewrites.auto_mixed_precision_mkl()) ||
      IsOn(rewrites.auto_mixed_precision_onednn_bfloat16())) {
    options.session.precision.dtype = DType::kBfloat16;
  }
  if (const size_t mark = request.target().find('?'); mark != std::string::npos) {
    std::string_view query = std::string_view(request.target()).substr(mark + 1);
    query = query.substr(0, query.rfind(':'));  // TensorFlow insists on what looks like a port.
    for (const std::string_view option : absl::StrSplit(query, '&', absl::SkipEmpty())) {
      BERTH_RETURN_IF_ERROR(SetOption(absl::StripPrefix(option, "berth."), true, options));
    }
  }
  for (const auto& [key, value] : request.config().device_count()) {
    std::string_view option = key;
    if (absl::ConsumePrefix(&option, "berth.")) {
      BERTH_RETURN_IF_ERROR(SetOption(option, value != 0, options));
    }
  }
  return options;
}

}  // namespace berth

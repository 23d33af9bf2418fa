#include "core/reports/log/explain.h"

#include <fstream>
#include <random>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/units.h"
#include "gmock/gmock.h"

namespace berth {
namespace {

using testing::HasSubstr;
using Verdict = v1::MemoryVerdict;

constexpr const char* kLogs[] = {"lstm-oom-tf1.log", "oom-tf1.14.log", "oom-tf2.log"};

std::string Log(const std::string& name) {
  return (std::stringstream() << std::ifstream("core/reports/log/testdata/" + name).rdbuf()).str();
}

v1::MemoryReport Explain(const std::string& text) { return ExplainAllocatorLog(text).value(); }

TEST(Explain, FindsTheFragmentationAndPaddingOfTheLstm) {
  const v1::MemoryReport report = Explain(Log(kLogs[0]));
  EXPECT_EQ(report.verdict().cause(), Verdict::CAUSE_FRAGMENTATION);
  EXPECT_EQ(report.refused().bytes(), 813400064);
  EXPECT_EQ(report.free_bytes(), 813400064);
  EXPECT_EQ(report.limit_bytes(), 5484118016);
  EXPECT_EQ(report.largest_hole_bytes(), 659049984);
  EXPECT_EQ(report.verdict().bytes_to_move(), 56064);
  EXPECT_EQ(report.padding_bytes(), 1612612352 - 813400064);
  ASSERT_EQ(report.chunks_size(), 29);
  EXPECT_TRUE(report.chunks(28).inferred());
  EXPECT_EQ(report.inferences_size(), 2);
}

TEST(Explain, ReadsLaterVersions) {
  for (const auto& [name, in_use, hole, padding, regions] :
       {std::tuple(kLogs[1], 125831168, 1046528, 30, 5), {kLogs[2], 119540736, 14680064, 24, 4}}) {
    const v1::MemoryReport report = Explain(Log(name));
    EXPECT_EQ(report.verdict().cause(), Verdict::CAUSE_TOO_LARGE);
    EXPECT_EQ(report.verdict().shortfall_bytes(), in_use - 56 * kMiB);
    EXPECT_EQ(report.refused().node(), "activations/RandomUniform");
    EXPECT_EQ(report.refused().dtype(), "float32");
    EXPECT_EQ(report.device(), "bfc_cpu_allocator_for_gpu");
    EXPECT_EQ(report.largest_hole_bytes(), hole);
    EXPECT_EQ(report.padding_bytes() / kMiB, padding);
    EXPECT_EQ(report.chunks().rbegin()->region() + 1, regions);
  }
}

TEST(Explain, TellsTheCausesApart) {
  for (const auto& [mib, cause] : {std::pair(100, Verdict::CAUSE_DEVICE_FULL),
                                   {130, Verdict::CAUSE_FRAGMENTATION},
                                   {160, Verdict::CAUSE_PADDING},
                                   {170, Verdict::CAUSE_TOO_LARGE}}) {
    const std::string log =
        absl::StrReplaceAll(Log(kLogs[2]), {{"209715200", std::to_string(mib * kMiB)}});
    EXPECT_EQ(Explain(log).verdict().cause(), cause) << mib;
  }
}

TEST(Explain, AWarningIsOnlyAWarningUnlessAFailureFollows) {
  for (const char* warning : {"Ran out of memory trying to allocate 2.26GiB. The caller indicates "
                              "that this is not a failure",
                              "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.26GiB "
                              "with freed_by_count=0. The caller",
                              "Allocation of 2426656000 exceeds 10% of free system memory."}) {
    EXPECT_EQ(Explain(warning).verdict().cause(), Verdict::CAUSE_ONLY_A_WARNING);
    EXPECT_THAT(Explain(warning).verdict().summary(), HasSubstr("2.26 GiB"));
    for (const char* name : kLogs) {
      EXPECT_EQ(Explain(warning + ("\n" + Log(name))).verdict().summary(),
                Explain(Log(name)).verdict().summary());
    }
  }
}

TEST(Explain, DoesNotMindHowTheLogWasPasted) {
  for (const char* name : kLogs) {
    const std::string log = Log(name);
    for (const char* line_end : {"\r\n", "\n> ", "\n> > ", " ", "", "\nstep 7: loss \xff 0.25\n"}) {
      const std::string pasted = "Epoch 1\n" + absl::StrReplaceAll(log, {{"\n", line_end}});
      EXPECT_EQ(Explain(pasted).DebugString(), Explain(log).DebugString()) << name << line_end;
    }
    const v1::MemoryReport repeated = Explain(absl::StrCat(log.substr(log.size() / 2), log, log));
    EXPECT_EQ(repeated.verdict().summary(), Explain(log).verdict().summary());
    EXPECT_EQ(repeated.chunks_size(), Explain(log).chunks_size());
  }
}

TEST(Explain, ALogCutAnywhereGetsTheRightVerdictOrNone) {
  for (const char* name : kLogs) {
    const std::string log = Log(name);
    const Verdict::Cause right = Explain(log).verdict().cause();
    for (size_t at = 0; at < log.size(); at += 61) {
      for (const std::string& part : {log.substr(0, at), log.substr(at)}) {
        const absl::StatusOr<v1::MemoryReport> report = ExplainAllocatorLog(part);
        if (!report.ok()) continue;
        EXPECT_THAT(report->verdict().cause(), testing::AnyOf(right, Verdict::CAUSE_UNSPECIFIED))
            << name << " at " << at << ": " << report->verdict().summary();
      }
    }
  }
  const std::string log = Log(kLogs[0]);
  const v1::MemoryReport report = Explain(log.substr(0, log.find("Free at")));
  EXPECT_EQ(report.verdict().cause(), Verdict::CAUSE_FRAGMENTATION);
  EXPECT_EQ(report.largest_hole_bytes(), 659049984);
}

TEST(Explain, JudgesWhatOtherAllocatorsAndTheSystemSay) {
  const auto old_pytorch = [](std::string_view request, std::string_view rest) {
    return absl::StrCat("RuntimeError: CUDA out of memory. Tried to allocate ", request,
                        " (GPU 0; 16.00 GiB total capacity; ", rest, ")");
  };
  const std::pair<std::string, Verdict::Cause> cases[] = {
      {old_pytorch(
           "2.00 GiB",
           "9.00 GiB already allocated; 0 bytes free; 15.00 GiB reserved in total by PyTorch"),
       Verdict::CAUSE_FRAGMENTATION},
      {old_pytorch("2.00 GiB", "14.50 GiB already allocated; 300.00 MiB free; 100.00 MiB cached"),
       Verdict::CAUSE_TOO_LARGE},
      {old_pytorch(
           "20.00 MiB",
           "1.00 GiB already allocated; 3.00 MiB free; 1.01 GiB reserved in total by PyTorch"),
       Verdict::CAUSE_DEVICE_FULL},
      {old_pytorch("1.00 GiB",
                   "3.50 GiB already allocated; 11.00 GiB free; 4.00 GiB allowed; 3.60 GiB "
                   "reserved in total by PyTorch"),
       Verdict::CAUSE_TOO_LARGE},
      {old_pytorch("90.00 GiB", "..."), Verdict::CAUSE_TOO_LARGE},
      {"CUDA out of memory. Tried to allocate 20.00 MiB", Verdict::CAUSE_UNSPECIFIED},
      {"CUDA out of memory.\\nTried to allocate 64.00 MiB. GPU 0 has a total capacty of 14.75 GiB "
       "of which 9.06 MiB is free. Process 77 has 14.74 GiB memory in use. Of the allocated memory "
       "14.55 GiB is allocated by PyTorch, and 41.20 MiB is reserved by PyTorch but unallocated.",
       Verdict::CAUSE_TOO_LARGE},
      {"Created device /device:GPU:0 with 7000 MB memory: OOM when allocating tensor with "
       "shape[3000000,1000] and type float on",
       Verdict::CAUSE_TOO_LARGE},
      {"OOM when allocating tensor with shape[32,1000] and type float on",
       Verdict::CAUSE_UNSPECIFIED},
      {"slurmstepd: error: Detected 1 oom_kill event in StepId=12.batch.",
       Verdict::CAUSE_HOST_MEMORY},
      {"Out of memory: Killed process 4711 (python) total-vm:91234567kB",
       Verdict::CAUSE_HOST_MEMORY},
      {"numpy.core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array",
       Verdict::CAUSE_HOST_MEMORY},
      {"RuntimeError: CUDA error: out of memory", Verdict::CAUSE_DEVICE_FULL}};
  for (const auto& [text, cause] : cases) EXPECT_EQ(Explain(text).verdict().cause(), cause) << text;
  EXPECT_FALSE(ExplainAllocatorLog("JOB 12 CANCELLED DUE TO TIME LIMIT *** Killed").ok());
}

TEST(Explain, SurvivesMangledNumbers) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string log = Log(kLogs[round % 3]);
    for (int i = 0; i < 60; ++i) {
      const size_t at = log.find_first_of("0123456789", random() % log.size());
      if (at != std::string::npos) log.replace(at, 1, random() % 20, "09"[random() % 2]);
    }
    EXPECT_GE(Explain(log).free_bytes(), 0);
  }
}

TEST(Explain, SaysSoWhenThereIsNoLog) {
  for (const char* text : {"", "Traceback (most recent call last):\nKeyError\n"}) {
    EXPECT_THAT(ExplainAllocatorLog(text).status().message(), HasSubstr("no failure of memory"));
  }
}

}  // namespace
}  // namespace berth

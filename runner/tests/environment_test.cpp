#include "engine/session/session.hpp"
#include "engine/support/cgroup.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>
#include <omp.h>

namespace graphspec::runner {
namespace {

const std::string stubLibraryFlag = " --ort-lib " GRAPHSPEC_FOLDER "/libonnxruntime_stub.so";
const std::string negSpec = chainSpec + "[expect]\nops.'Neg*' = 1\n";
/// Runs a script before it copies the model.
const std::string probeEngineFlag = R"( --engine 'exec:sh -c "sh probe.sh; cp $0 $1" {input} {output}')";

} // namespace

TEST_CASE("telemetry is disabled before ONNX Runtime is loaded or a command starts") {
  for (const std::string prefix : {"env -u ORT_DISABLE_TELEMETRY", "ORT_DISABLE_TELEMETRY=0"}) {
    const Workspace workspace;
    workspace.write("specs/s.toml", negSpec);
    workspace.expect(fmt::format("{} graphspec test --engine onnxruntime{}", prefix, stubLibraryFlag), 2,
                     "is version 1.9.2-dev, but 1.18 or later is needed");
    workspace.expect("grep -x ORT_DISABLE_TELEMETRY=1 stub_environment", 0);
    workspace.write("probe.sh", "env > command_environment");
    workspace.expect(fmt::format("{} graphspec test{}", prefix, probeEngineFlag), 0);
    workspace.expect("grep -x ORT_DISABLE_TELEMETRY=1 command_environment", 0);
  }
}

TEST_CASE("reports name ONNX Runtime's version only if a case used it") {
  const Workspace workspace;
  workspace.write("specs/s.toml", negSpec);
  const std::string command = "graphspec test --json r.json --html r.html";
  workspace.expect(command + stubLibraryFlag, 0);
  CHECK_FALSE(workspace.has("stub_environment"));
  CHECK_FALSE(workspace.read("r.json").contains("onnxruntime_version"));
  for (const char* flag : {" --engine onnxruntime", " --set reference=onnxruntime"}) {
    workspace.expect(command + flag, 0);
    CHECK(workspace.read("r.json").contains(R"("onnxruntime_version":"1.)"));
    CHECK(workspace.read("r.html").contains(R"("onnxruntime_version":"1.)"));
  }
}

TEST_CASE("engine_version compares numerically, and loads the library only if a template names it") {
  const Workspace workspace;
  const std::string command = "graphspec test --engine onnxruntime" + stubLibraryFlag;
  const std::string skip = "skip = { reason = 'old', when = '{{ CONDITION }}' }\n";
  workspace.write("specs/s.toml",
                  "vars.engine_version = 7\n" + replaced(skip, "CONDITION", "engine_version == 7") + negSpec);
  workspace.expect(command, 0, "1 skipped");
  CHECK_FALSE(workspace.has("stub_environment"));
  workspace.write("specs/s.toml",
                  replaced(skip, "CONDITION", "engine_version < [1, 10] and engine_version == [1, 9, 2]") +
                      negSpec);
  workspace.expect(command, 0, "1 skipped");
  workspace.expect("graphspec test --engine onnxruntime", 0, "1 passed");
  workspace.expect("graphspec test --set 'matrix.e=[\"graphspec\"]' --set 'engine={{ e }}'", 0, "1 passed");
  workspace.expect("graphspec test --set 'engine={{ engine_version }}'", 2,
                   "unknown variable 'engine_version'");
  const std::string copyCommand = "graphspec test --engine 'exec:cp {input} {output}'";
  workspace.expect(copyCommand, 2, "the version of an exec engine is unknown");
  workspace.expect(copyCommand + " --set 'vars.engine_version=[1, 9, 2]'", 0, "1 skipped");
  workspace.expectSpec(replaced(skip, "CONDITION", "engine_version < 1.32") + negSpec, 2, "in a template");
}

TEST_CASE("OpenMP's binding variables do not change the affinity mask of a worker") {
  const Workspace workspace;
  workspace.write("specs/s.toml", negSpec);
  workspace.write("probe.sh", "grep Cpus_allowed_list /proc/self/status > actual_mask");
  for (const std::string setting : {"OMP_PROC_BIND=true", "OMP_PLACES=threads", "GOMP_CPU_AFFINITY=0"}) {
    workspace.expect(fmt::format("{} graphspec test{}", setting, probeEngineFlag), 0);
    workspace.expect("grep Cpus_allowed_list /proc/self/status | diff - actual_mask", 0);
  }
}

TEST_CASE("a session with two threads is correct inside a parallel region") {
  const Model model =
      Model::parse("g (uint8[64,512] a, int8[512,256] b) => (y) { y = MatMulInteger (a, b) }");
  const NamedArrays inputs{{"a", Array::filled({DType::UInt8, {64, 512}}, 3)},
                           {"b", Array::filled({DType::Int8, {512, 256}}, 5)}};
  Session outerSession(model, {.threads = 2});
  std::vector<Array> results;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    results.push_back(outerSession.run(inputs).at("y"));
    results.push_back(Session(model, {.threads = 2}).run(inputs).at("y"));
  }
  for (const Array& result : results) {
    CHECK(std::ranges::count(result.span<const int32_t>(), 3 * 5 * 512) == 64 * 256);
  }
}

TEST_CASE("cgroup v2 limits are the lowest among the ancestors") {
  const Workspace workspace;
  CHECK_FALSE(readCgroupLimits(workspace.path("")).memoryBytes);
  workspace.write("proc/self/cgroup", "0::/jobs/a:b\n");
  workspace.write("proc/self/mountinfo",
                  "30 20 0:26 / /c\\040g rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
  workspace.write("c g/jobs/a:b/memory.max", "max\n");
  workspace.write("c g/jobs/a:b/cpu.max", "max 100000\n");
  CHECK_FALSE(readCgroupLimits(workspace.path("")).memoryBytes);
  CHECK_FALSE(readCgroupLimits(workspace.path("")).cpuCount);
  workspace.write("c g/jobs/memory.max", "4096\n");
  workspace.write("c g/memory.max", "8192\n");
  workspace.write("c g/cpu.max", "800000 100000\n");
  workspace.write("c g/jobs/a:b/cpu.max", "250000 100000\n");
  CHECK(readCgroupLimits(workspace.path("")).memoryBytes == 4096);
  CHECK(readCgroupLimits(workspace.path("")).cpuCount == 3);
}

TEST_CASE("cgroup v1 limits are found under a container's mount") {
  const Workspace workspace;
  workspace.write("proc/self/cgroup",
                  "4:memory:/docker/id/job\n3:cpuset:/\n2:cpu,cpuacct:/docker/id\n0::/\n");
  workspace.write("proc/self/mountinfo",
                  "31 20 0:27 /docker/id /memory ro - cgroup cgroup rw,memory\n"
                  "32 20 0:28 /docker/id /cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
                  "33 20 0:28 /docker/other /other ro - cgroup cgroup rw,cpu,cpuacct\n");
  workspace.write("memory/job/memory.limit_in_bytes", "9223372036854771712\n");
  workspace.write("memory/memory.limit_in_bytes", "8192\n");
  workspace.write("cpu/cpu.cfs_quota_us", "-1\n");
  workspace.write("cpu/cpu.cfs_period_us", "100000\n");
  workspace.write("other/cpu.cfs_quota_us", "1000\n");
  workspace.write("other/cpu.cfs_period_us", "100000\n");
  CHECK(readCgroupLimits(workspace.path("")).memoryBytes == 8192);
  CHECK_FALSE(readCgroupLimits(workspace.path("")).cpuCount);
  workspace.write("memory/memory.stat", "cache 0\nhierarchical_memory_limit 4096\n");
  workspace.write("cpu/cpu.cfs_quota_us", "200000\n");
  CHECK(readCgroupLimits(workspace.path("")).memoryBytes == 4096);
  CHECK(readCgroupLimits(workspace.path("")).cpuCount == 2);
}

} // namespace graphspec::runner

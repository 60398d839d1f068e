#include "runner/diagnostics/text.hpp"
#include "runner/suite/narrow.hpp"
#include "runner/tests/workspace.hpp"

#include <catch2/catch_test_macros.hpp>

#include <random>
#include <set>

namespace graphspec::runner {
namespace {

/// A case for each of the faulty program's passes that is named, in which that pass is on.
std::string specWithFaults(std::string_view passes, std::string_view expect = "outputs.y = [0, 2, 0, 4]") {
  std::string text = fmt::format("[matrix]\nf = [{}]{}[options]\n", passes, chainSpec);
  for (const std::string_view pass : {"crash", "hang", "hoard", "miscompile", "scramble"}) {
    text += fmt::format("{0} = \"{{{{ f == \\\"{0}\\\" }}}}\"\n", pass);
  }
  return fmt::format("{}[expect]\n{}\n", text, expect);
}

std::string specOfCases(int count, std::string_view expect = "outputs.y = [0, 2, 0, 4]") {
  return fmt::format("device.tiles_per_ipu = '{{{{ n + 1 }}}}'\nmatrix.n.range = {}{}[expect]\n{}\n", count,
                     chainSpec, expect);
}

/// Fails where n is 3 modulo 4.
const std::string everyFourthFails = R"(ops.ReluInplace = "{% if n % 4 == 3 %}2{% else %}1{% endif %}")";

/// A shell function: waits, for at most two minutes, until its arguments succeed as a command.
const std::string withAwait =
    "await() { for i in $(seq 1200); do \"$@\" 2>/dev/null && return; sleep 0.1; done; echo never \"$@\"; }\n"
    "ended() { ! grep -q '^State:.[RSD]' /proc/$1/status; }\n";

std::multiset<std::string> linesOf(const std::string& text) {
  const std::vector<std::string_view> lines = splitLines(text);
  return {lines.begin(), lines.end()};
}

const std::string trainedSpec = R"(
[model]
text = '''
g (float[3,2] x) => (loss) <float[2] scale = {1, 2}, float[2] shift = {0, 1}, float[2] mean = {3, -1},
                            float[2] var = {1, 2}, float[2,2] w = {1, 2, -1, 0.5}, bool on = {1}, float rate = {0.3}> {
  h       = MatMul (x, w)
  y, m, v = BatchNormalization <training_mode = 1, momentum = 0.75> (h, scale, shift, mean, var)
  d       = Dropout (y, rate, on)
  t       = Tanh (d)
  loss    = ReduceSum <keepdims = 0> (t)
}'''
[training]
loss = "loss"
steps = 3
optimizer = { type = "adam", learning_rate = 0.1, max_grad_norm = 1 }
[dataflow]
batches_per_step = 2
[options]
accumulation = 2
replicas = 2
)";

} // namespace

TEST_CASE("a case that crashes, hangs or hoards memory fails alone") {
  const Workspace workspace;
  workspace.write("specs/a.toml", specWithFaults("'a', 'b', 'c', 'd', 'crash', 'e', 'hoard', 'g'"));
  workspace.write("specs/b.toml", specOfCases(20));
  for (const std::string_view start : {"graphspec_faulty test -j 1", "mpirun -n 2 graphspec_faulty test"}) {
    workspace.expect(
        fmt::format("{} --max-memory 100 --junit r.xml", start), 1,
        "FAIL specs/a[f=crash]|signal 11 (Segmentation fault) while running pass crash|FAIL specs/a[f=hoard]|"
        "(the limit is 100 MiB) while running pass hoard|'*f=hoard*' --max-memory 100|26 passed, 2 failed\n");
    workspace.expect("grep -c '<testcase' r.xml", 0, "28");
  }
  workspace.write("specs/a.toml", "xfail = 'a hang is never expected'\n" + specWithFaults("'hang'"));
  workspace.expect("graphspec_faulty test --timeout 3", 1,
                   "FAIL specs/a[f=hang]|timed out after 3 s while running pass hang|20 passed, 1 failed\n");
}

TEST_CASE("a spec that exhausts its loader's memory is invalid, and the others run") {
  const Workspace workspace;
  workspace.write("specs/b.toml", specOfCases(2));
  std::string axes;
  for (int axis = 0; axis < 60; ++axis) {
    axes += fmt::format("v{} = \"{{{{ range(900000) }}}}\"\n", axis);
  }
  workspace.write("specs/a.toml", "[vars]\n" + axes + chainSpec);
  workspace.expect("graphspec test --max-memory 64", 2,
                   "INVALID specs/a.toml|while loading the spec|2 passed, 1 failed");
}

TEST_CASE("workers end with the program, which on Ctrl-C says what finished") {
  const Workspace workspace;
  workspace.write("specs/a.toml", specOfCases(3));
  workspace.write("specs/b.toml", specWithFaults("'hang'"));
  const std::string start =
      withAwait + "rm -f hanging; env --default-signal=INT graphspec_faulty test -j 1 --json r.json &\n"
                  "await test -f hanging; ";
  const std::string end = " $!; wait $!; echo status $?; await ended $(cat hanging); echo end";
  workspace.expect(start + "kill -INT" + end, 0, "interrupted|passed, 0 failed\nstatus 130\nend");
  CHECK(workspace.read("r.json").contains("specs/a[n=0]"));
  workspace.expect(start + "kill -KILL" + end, 0, "status 137\nend");
}

TEST_CASE("a worker that is stopped leaves no temporary files") {
  const Workspace workspace;
  workspace.write("specs/s.toml", chainSpec + "[expect]\nops.Relu = 1");
  const std::string flags = " specs/s.toml --engine 'exec:sh tool.sh {input} {output}'";
  const std::string listed = "; echo left: $(ls tmp).";
  workspace.write("tool.sh", "kill -KILL $PPID");
  workspace.expect("mkdir tmp; TMPDIR=tmp graphspec test" + flags + listed, 0, "was killed|left: .");
  workspace.write("tool.sh", "touch hanging; sleep 100");
  for (const std::string_view command : {"test", "bisect"}) {
    workspace.expect(fmt::format("{}rm -f hanging; TMPDIR=tmp graphspec {}{} &\n"
                                 "await test -f hanging; kill $!; wait $!; echo status $?{}",
                                 withAwait, command, flags, listed),
                     0, "status 143|left: .");
  }
}

TEST_CASE("a rank that fails before it has joined the others ends them") {
  const Workspace workspace;
  workspace.write("specs/s.toml", specOfCases(1));
  for (const std::string_view mistake : {"test --lsit", "tset"}) {
    const Reply reply =
        workspace.shell(fmt::format("timeout 60 mpirun -n 1 graphspec test : -n 1 graphspec {}", mistake));
    constexpr int timedOut = 124;
    CHECK(reply.says("did you mean"));
    CHECK(reply.status != 0);
    REQUIRE(reply.status != timedOut);
  }
}

TEST_CASE("the output is the same at any -j and under mpirun, and --fail-fast cuts it short") {
  const Workspace workspace;
  workspace.write("specs/a.toml", "fails_without = ['inplace']\n" + specOfCases(1100, "ops.ReluInplace = 1"));
  workspace.write("specs/b.toml", specOfCases(40, everyFourthFails));
  workspace.write("specs/c.toml", "[model");
  for (const std::string_view flags : {"", "--fail-fast"}) {
    const Reply alone = workspace.shell(fmt::format("graphspec test -j 1 {}", flags));
    CHECK(alone.says(flags.empty() ? "1131 passed, 11 failed" : "1104 passed, 1 failed"));
    for (const std::string_view start : {"graphspec test -j 3", "mpirun -n 3 graphspec test"}) {
      const Reply shared = workspace.shell(fmt::format("{} {}", start, flags));
      CHECK(shared.output == alone.output);
      CHECK(shared.status == alone.status);
    }
  }
  CHECK(linesOf(workspace.shell("graphspec test specs/a.toml --slowest 4 | grep '^SLOW.*specs/a'").output)
            .size() == 4);
}

TEST_CASE("test --failed runs the cases that failed when they last ran") {
  const Workspace workspace;
  workspace.write("specs/a.toml", specOfCases(5));
  workspace.write("other/b.toml", specOfCases(8, everyFourthFails));
  workspace.expect("graphspec test specs other", 1, "11 passed, 2 failed");
  workspace.expect("graphspec test --failed", 1, "0 passed, 2 failed");
  workspace.write("other/b.toml", specOfCases(8));
  workspace.expect("graphspec test ./other --filter n=3", 0, "1 passed");
  CHECK(workspace.shell("graphspec test --failed --list").output == "other/b[n=7]\n");
  workspace.expect("graphspec test --failed other", 0, "1 passed");
  workspace.expect("graphspec test --failed", 0, "so all are selected|5 passed");
}

TEST_CASE("shards are level, and together exactly the suite") {
  const Workspace workspace;
  workspace.write("specs/a.toml", "fails_without = ['inplace']\n" + specOfCases(7, "ops.ReluInplace = 1"));
  workspace.write("specs/b.toml", specOfCases(3));
  workspace.write("specs/c.toml", "[model");
  CHECK(linesOf(workspace.shell("for i in 1 2 3; do graphspec test --list --shard $i/3; done").output) ==
        linesOf(workspace.shell("graphspec test --list").output));
  workspace.expect("for i in 1 2 3; do graphspec test --shard $i/3 | tail -1; done | sort", 0,
                   "3 passed, 1 failed\n4 passed, 0 failed\n4 passed, 0 failed\n");
  workspace.expect("graphspec test specs/b.toml --shard 9/9", 0, "0 passed, 0 failed");
  workspace.expect("graphspec test specs/b.toml --shard 1/2 --filter none", 2, "no case is selected");
  for (const std::string_view shard : {"0/2", "3/2", "1/0", "2", "1/2/2", "a/b"}) {
    workspace.expect(fmt::format("graphspec test --shard {}", shard), 2, "--shard: expected I/N");
  }
}

TEST_CASE("one more case moves few others to another shard") {
  constexpr size_t shards = 4;
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  std::vector<uint64_t> hashes;
  for (std::vector<size_t> before; hashes.size() < 300;) {
    hashes.push_back(random());
    const std::vector<size_t> after = dealIntoShards(hashes, shards);
    size_t moved = 0;
    for (size_t item = 0; item < before.size(); ++item) {
      moved += before[item] != after[item] ? 1 : 0;
    }
    CHECK(moved <= shards);
    CHECK(static_cast<size_t>(std::ranges::count(after, shards - 1)) == hashes.size() / shards);
    before = after;
  }
}

TEST_CASE("test --watch reruns a spec when it, its model or its golden changes") {
  const Workspace workspace;
  workspace.write("specs/m.onnxtxt", "g (float[4] x) => (y) { y = Neg (x) }");
  workspace.write("specs/a.toml", "model.file = 'm.onnxtxt'\nexpect.golden = ['ir']");
  workspace.write("specs/b.toml", specOfCases(5));
  workspace.expect(withAwait + R"sh(graphspec test --watch >log & watcher=$!
      rounds() { [ $(grep -c watching log) -ge $1 ]; }
      await rounds 1; graphspec test --update >/dev/null
      await rounds 2; sed -i s/Neg/Abs/ specs/m.onnxtxt
      await rounds 3; cp specs/b.toml new; mv new specs/c.toml
      await rounds 4; kill $watcher; grep passed log)sh",
                   0, "5 passed, 1 failed\n1 passed, 0 failed\n0 passed, 1 failed\n5 passed, 0 failed\n");
}

TEST_CASE("test --watch follows a model's external data") {
  const Workspace workspace;
  // In Protobuf's wire format: y = Neg(w), where w is a float[1] in the file w.bin.
  const auto field = [](char tag, const std::string& bytes) {
    return std::string{tag, static_cast<char>(bytes.size())} + bytes;
  };
  const std::string node = field('\x0a', "w") + field('\x12', "y") + field('\x22', "Neg");
  const std::string location = field('\x0a', "location") + field('\x12', "w.bin");
  const std::string weight = "\x08\x01\x10\x01\x70\x01" + field('\x42', "w") + field('\x6a', location);
  const std::string graph = field('\x0a', node) + field('\x2a', weight) + field('\x62', field('\x0a', "y"));
  workspace.write("specs/m.onnx", "\x08\x08" + field('\x3a', graph) + field('\x42', "\x10\x11"));
  workspace.write("specs/a.toml", "model.file = 'm.onnx'\nexpect.outputs.y = -2");
  workspace.expect(withAwait + R"sh(graphspec test --watch >log & watcher=$!
      await grep -q watching log; printf '\0\0\0\100' >two; mv two specs/w.bin
      await grep -q '1 passed' log; kill $watcher; grep passed log)sh",
                   0, "0 passed, 1 failed\n1 passed, 0 failed\n");
}

TEST_CASE("a terminal gets a bar and colour, and nobody gets a spec's control characters") {
  const Workspace workspace;
  workspace.write("specs/a\x1b[2J.toml", "xfail = \"\\u001b[2J\\u009b\"\n" + specOfCases(2));
  const std::string onTerminal =
      R"(TERM=xterm python3 -c 'import pty; pty.spawn(["graphspec", "test"])' </dev/null)";
  const Reply coloured = workspace.shell("NO_COLOR= " + onTerminal);
  CHECK(coloured.says("\r[#"));
  CHECK(coloured.says("\x1b[31mFAIL"));
  CHECK_FALSE(coloured.says("\x1b[2J"));
  CHECK_FALSE(workspace.shell("NO_COLOR=1 " + onTerminal).says("\x1b[31m"));
  const Reply piped = workspace.shell("graphspec test; graphspec test --list");
  CHECK(piped.says("FAIL specs/a\\x1b[2J[n=0]"));
  CHECK(piped.output.find_first_of("\x1b\r\x9b") == std::string::npos);
}

TEST_CASE("test --update says what changed, and --review asks first") {
  const Workspace workspace;
  const std::string spec = "fails_without = ['inplace']\n" + specOfCases(3, "golden = ['schedule']");
  workspace.write("specs/s.toml", spec);
  workspace.expect("graphspec test --update", 0, "UPDATED golden/s.schedule\n  added    s[n=0]|4 passed");
  workspace.write("specs/s.toml", replaced(spec, "Relu", "Exp"));
  workspace.expect("graphspec test --review </dev/null", 1,
                   "REVIEW s[n=0]|-ReluInplace@y\n  +ExpInplace@y|3 failed");
  workspace.expect(R"(printf 'n\nwhat\ny\nq\n' | graphspec test --review)", 1,
                   "changed  s[n=1] (+1 -1 lines)\nFAIL specs/s[n=0]|was not accepted|2 failed");
  workspace.expect("grep -c Exp golden/s.schedule", 0, "1");
  workspace.expect("echo a | graphspec test --review && graphspec test", 0,
                   "changed  s[n=0]|changed  s[n=2]");
}

TEST_CASE("goldens that no case owns are reported, and removed on request") {
  const Workspace workspace;
  workspace.write("specs/gone.toml", specOfCases(1, "golden = ['ir']"));
  workspace.write("specs/s.toml", specOfCases(3, "golden = ['ir', 'memory']"));
  workspace.write("golden/notes.ir", "not a golden file");
  workspace.expect("graphspec test --update && rm specs/gone.toml", 0);
  workspace.write("specs/s.toml",
                  "skip = { reason = 'r', when = '{{ n == 1 }}' }\n" + specOfCases(2, "golden = ['ir']"));
  workspace.expect(
      "graphspec test --update", 0,
      "STALE golden/s.ir\n  unowned  s[n=2]\nSTALE golden/s.memory|STALE golden/gone.ir|--prune");
  workspace.expect("graphspec test --prune --set matrix.n=[0]", 2, "cannot go with --prune");
  workspace.expect("graphspec test --prune --filter n=0", 0, "removed  s[n=2]");
  CHECK(workspace.shell("ls -A golden; grep === golden/s.ir").output ==
        "notes.ir\ns.ir\n=== s[n=0]\n=== s[n=1]\n");
  CHECK_FALSE(workspace.shell("graphspec test").says("STALE"));
}

TEST_CASE("no update loses a section") {
  const Workspace workspace;
  workspace.write("specs/s.toml", specOfCases(60, "golden = ['ir']"));
  workspace.expect(
      "for i in 1 2 3 4 5 6; do graphspec test --update --shard $i/6 & done; wait; graphspec test", 0,
      "60 passed");
  const std::string whole = workspace.read("golden/s.ir");

  // As a bad merge leaves it, with what a killed update leaves.
  workspace.write("golden/s.ir", whole + "=== s[n=59]\nother\n");
  workspace.write("golden/.s.ir.draft", whole + whole);
  workspace.expect("graphspec test --update --filter n=59 >/dev/null; ls -A golden | wc -l", 0, "1");
  CHECK(workspace.read("golden/s.ir") == whole);

  // A limit on file size stands in for a full disk.
  workspace.expect("trap '' XFSZ; ulimit -f 1; graphspec test --update --set options.inplace=false", 1,
                   "cannot write golden/s.ir: File too large|0 passed, 60 failed");
  CHECK(workspace.read("golden/s.ir") == whole);
  CHECK_FALSE(workspace.has("golden/.s.ir.draft"));
}

TEST_CASE("test --update records no case that fails its verifier or its reference check") {
  const Workspace workspace;
  workspace.write("specs/s.toml", specWithFaults("'miscompile', 'scramble', 'crash', 'good'",
                                                 "after = 'import'\ngolden = ['ir']"));
  workspace.expect("graphspec_faulty test --update", 1,
                   "reference check|invalid after pass scramble|1 passed, 3 failed");
  CHECK(workspace.shell("grep === golden/s.ir").output == "=== s[f=good] after import\n");
}

TEST_CASE("replicas on ranks train as they do in one process") {
  const Workspace workspace;
  workspace.write("t.toml", trainedSpec);
  workspace.write("same.py", R"(import re, sys
one, two = ([float(x) for x in re.findall(r"-?\d+\.\d+(?:e-?\d+)?", open(name).read())] for name in sys.argv[1:])
sys.exit(len(one) < 20 or len(one) != len(two) or any(abs(a - b) > 1e-4 for a, b in zip(one, two))))");
  for (const int replicas : {2, 4}) {
    // Going on in one process shows the state that each way of training left.
    workspace.expect(fmt::format(R"(set -f; run='graphspec run t.toml --set options.replicas={}'
        show='--set dataflow.anchors=["w","scale","mean","var"]'
        $run --checkpoint one >a && $run $show --resume one >>a &&
        mpirun -n 2 $run --checkpoint two >b && $run $show --resume two >>b && python3 same.py a b)",
                                 replicas),
                     0);
  }
  const Reply refusal = workspace.shell("mpirun -n 3 graphspec run t.toml");
  CHECK(refusal.status == 2);
  CHECK(refusal.says("3 processes cannot share"));
  CHECK_FALSE(refusal.says("BAD TERMINATION"));
  const Reply oneFails =
      workspace.shell("mpirun -n 1 graphspec run t.toml : -n 1 graphspec run t.toml --resume missing");
  CHECK(oneFails.status != 0);
  CHECK(oneFails.says("cannot read missing"));
}

} // namespace graphspec::runner

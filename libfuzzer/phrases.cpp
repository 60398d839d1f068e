#include "engine/support/glob.hpp"
#include "libfuzzer/targets.hpp"
#include "runner/diagnostics/printable.hpp"
#include "runner/document/override.hpp"
#include "runner/document/print_toml.hpp"
#include "runner/document/regex.hpp"
#include "runner/document/renderer.hpp"
#include "runner/spec/bound.hpp"
#include "runner/spec/data.hpp"
#include "runner/spec/selector.hpp"

#include "engine/session/session.hpp"

namespace graphspec::runner::libfuzzer {
namespace {

void trySelector(const Value& text) {
  static const SourceModel source(ModelOrigin{.text = R"(
    g (float[1,1,4,4] x, float[1,1,2,2] w) => (float[1,1,3,3] y) {
      a = Conv <auto_pad = "VALID", strides = [1, 1]> (x, w)
      b = LeakyRelu <alpha = 0.5> (a)
      y = Add(a, b)
    })"});
  static const Graph graph = compile(source.model, {});
  std::ignore = Selector(text.string(), {}, source, true).select(graph);
}

void tryGlob(std::string_view text) {
  const std::string_view glob = text.substr(0, text.size() / 2);
  const std::string_view name = text.substr(text.size() / 2);
  ensure(!matchesGlob(glob, name) || globCanStartWith(glob, name), "a match starts with itself");
  ensure(matchesGlob(escapeGlob(text), text), "an escaped text matches itself");
}

void tryTemplate(const Value& text) {
  static const Scope scope = Scope()
                                 .with({.key = "n"}, Value(int64_t{3}))
                                 .with({.key = "op"}, Value(std::string("Relu")))
                                 .with({.key = "shape"}, Value(List{Value(int64_t{2}), Value(0.5)}));
  const Renderer renderer(text);
  std::ignore = renderer.trace(text, scope, renderer.render(text, scope).text().size() / 2);
}

void tryData(const Value& value) {
  const Data data(value, "/nonexistent/");
  for (const DType dtype : allDTypes()) {
    allowingRefusal(
        [&] { std::ignore = data.make({.dtype = dtype, .shape = data.shape().value_or(Shape{2})}, "x"); });
  }
}

void tryOverride(const std::string& assignment) {
  const Override override(assignment);
  const Value document = override.applyTo(Value(Table()));
  allowingRefusal([&] { tryData(document.table().front().value); });
  std::ignore = printToml(document);
}

} // namespace

void tryPhrase(std::string_view bytes) {
  const Value text{std::string(bytes)};
  tryGlob(bytes);
  ensure(printable(printable(bytes)) == printable(bytes), "printable text stays as it is");
  allowingRefusal([&] { trySelector(text); });
  allowingRefusal([&] { std::ignore = Bound(text).admits(1); });
  allowingRefusal([&] { std::ignore = readBytes(text); });
  allowingRefusal(
      [&] { std::ignore = Regex(text).isFoundIn("node 'y' has axis 2, but its input has rank 1"); });
  allowingRefusal([&] { tryTemplate(text); });
  allowingRefusal([&] { tryOverride(text.string()); });
}

} // namespace graphspec::runner::libfuzzer

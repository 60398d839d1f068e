#include "runner/report/graphviz.hpp"

#include "engine/support/error.hpp"
#include "engine/support/shared_library.hpp"

#include <dlfcn.h>
#include <graphviz/gvc.h>

#include <memory>

namespace graphspec::runner {
namespace {

/// Graphviz with only the two plugins that we need. Its usual start loads Pango and scans the
/// machine's fonts, which is slow and makes a layout depend on the machine.
GVC_t* startGraphviz(const SharedLibrary& gvc) {
  auto* const start = GRAPHSPEC_FIND(gvc, gvContextPlugins);
  Dl_info origin{};
  ensure(dladdr(reinterpret_cast<void*>(start), &origin) != 0, "a loaded library has a path");
  const std::string_view path = origin.dli_fname;
  GVC_t* const context = start(nullptr, 0);
  for (const std::string_view name : {"core", "dot_layout"}) {
    const SharedLibrary plugin(
        fmt::format("{}/graphviz/libgvplugin_{}.so", path.substr(0, path.rfind('/')), name));
    const std::string table = fmt::format("gvplugin_{}_LTX_library", name);
    GRAPHSPEC_FIND(gvc, gvAddLibrary)(context, plugin.find<gvplugin_library_t>(table.c_str()));
  }
  // Its warnings are not for our users.
  GRAPHSPEC_FIND(gvc, agseterrf)([](char*) { return 0; });
  return context;
}

} // namespace

std::string layOutAsSvg(const std::string& dot) {
  static const SharedLibrary gvc("libgvc.so");
  static GVC_t* const context = startGraphviz(gvc);
  const auto release = [](Agraph_t* graph) {
    GRAPHSPEC_FIND(gvc, gvFreeLayout)(context, graph);
    GRAPHSPEC_FIND(gvc, agclose)(graph);
  };
  const std::unique_ptr<Agraph_t, decltype(release)> graph(GRAPHSPEC_FIND(gvc, agmemread)(dot.c_str()));
  char* text = nullptr;
  size_t length = 0;
  if (!graph || GRAPHSPEC_FIND(gvc, gvLayout)(context, graph.get(), "dot") != 0 ||
      GRAPHSPEC_FIND(gvc, gvRenderData)(context, graph.get(), "svg_inline", &text, &length) != 0) {
    fail("Graphviz could not lay out the graph");
  }
  std::string svg(text, length);
  GRAPHSPEC_FIND(gvc, gvFreeRenderData)(text);
  return svg;
}

} // namespace graphspec::runner

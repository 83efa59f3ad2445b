#include "proxy/admin/assets.h"

/// Has the assembler include the file as a C string.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EMBED(name, file)                                                              \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" file "\"\n.byte 0\n.popsection"); \
  extern "C" const char name[]
// NOLINTEND(bugprone-macro-parentheses)

EMBED(seawall_page_html, SEAWALL_PAGE_FOLDER "/index.html");
EMBED(seawall_page_css, SEAWALL_PAGE_FOLDER "/page.css");
EMBED(seawall_page_js, SEAWALL_PAGE_FOLDER "/page.js");
EMBED(seawall_page_widgets_js, SEAWALL_PAGE_FOLDER "/widgets.js");
EMBED(seawall_page_icon, SEAWALL_PAGE_FOLDER "/icon.svg");
EMBED(seawall_chart_js, SEAWALL_CHART_JS);

namespace seawall::proxy {

const Asset* find_asset(std::string_view path) {
  constexpr const char* script = "text/javascript; charset=utf-8";
  static constexpr Asset assets[] = {{"/", "text/html; charset=utf-8", seawall_page_html},
                                     {"/page.css", "text/css; charset=utf-8", seawall_page_css},
                                     {"/page.js", script, seawall_page_js},
                                     {"/widgets.js", script, seawall_page_widgets_js},
                                     {"/icon.svg", "image/svg+xml", seawall_page_icon},
                                     {"/chart.js", script, seawall_chart_js}};
  for (const Asset& asset : assets) {
    if (asset.path == path) return &asset;
  }
  return nullptr;
}

}  // namespace seawall::proxy

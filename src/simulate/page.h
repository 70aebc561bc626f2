#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// The parts of the HTML pages that `spate simulate` and `spate advise` write. A page is one file with no script. It
// follows the reader's light or dark scheme, and fits a phone.
namespace spate::simulate {

std::string escape_html(std::string text);

// `title` is plain text, `style` is added to the common CSS, and `body` is HTML. The common CSS has the colours
// --colour-0 to --colour-5 and --warning, and the classes `warning` for text and `scroll` for a table's wrapper.
std::string html_page(std::string_view title, std::string_view style, std::string_view body);

// An axis of a plot, from zero to `most`.
struct Axis {
  struct Tick {
    double at = 0;
    std::string label;
  };

  double most = 1;
  std::vector<Tick> ticks;
};

// Ends at the first round number that is not below `highest`. `unit` follows each label, as in " s".
Axis number_axis(double highest, std::string_view unit = "");
// Its values are seconds.
Axis time_axis(Duration span);

// A plot that is as wide as the page, while its text keeps its size. Positions are percentages of its width and height.
struct Plot {
  std::string title;   // Plain text.
  std::string detail;  // Plain text, shown after the title.
  int height = 170;    // In pixels.
  Axis across;
  Axis up;
  // SVG `path` elements, which are stretched with the plot. Their coordinates are x() and y() as they are.
  std::string paths;
  // SVG elements that keep their shape, such as `circle` and `text`. Their coordinates are x() and y() with a % sign.
  std::string marks;

  double x(double value) const { return 100 * value / across.most; }
  double y(double value) const { return 100 - 100 * value / up.most; }
  std::string to_html() const;
};

}  // namespace spate::simulate

#include "simulate/cells.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/time.h"

namespace spate::simulate {
namespace {

bool all_digits(std::string_view text) { return text.find_first_not_of("0123456789") == std::string_view::npos; }

char other_mark(char mark) { return mark == '.' ? ',' : '.'; }

// Whether `mark` splits the digits into thousands, as in 1,200,000.
bool is_grouped(std::string_view whole, char mark) {
  const auto groups = split(whole, mark);
  return groups.size() > 1 && groups.front().size() <= 3 && !groups.front().starts_with('0') &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](const std::string& group) { return group.size() == 3 && all_digits(group); });
}

// Removes a plus sign, and the thousands separators that cannot be decimal marks.
std::string without_spaces(std::string_view text) {
  std::string plain(text.substr(text.starts_with('+') ? 1 : 0));
  for (const auto* const mark : {"\u202f", "\u2019", "'"}) plain = replace_all(std::move(plain), mark, " ");
  if (plain.contains(' ') && is_grouped(plain.substr(0, plain.find_first_of(".,")), ' ')) std::erase(plain, ' ');
  return plain;
}

// The decimal mark, if the number itself proves it.
std::optional<char> proven_decimal(std::string_view plain) {
  const size_t last = plain.find_last_of(".,");
  if (last == std::string_view::npos) return std::nullopt;
  const char mark = plain[last];
  if (std::ranges::count(plain, mark) > 1) return other_mark(mark);
  if (plain.contains(other_mark(mark)) || !is_grouped(plain, mark)) return mark;
  return std::nullopt;
}

std::optional<double> parse_time_of_day(std::string text) {
  const bool afternoon = text.ends_with("pm");
  const bool twelve_hours = afternoon || text.ends_with("am");
  if (twelve_hours) text.resize(text.size() - 2);
  const auto parts = split(text, ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const auto hours = parse_integer(parts[0]);
  const auto minutes = parse_integer(parts[1]);
  const auto seconds = parts.size() == 3 ? parse_number(replace_all(parts[2], ",", ".")) : 0;
  if (!(hours >= 0 && minutes >= 0 && seconds >= 0) || hours > (twelve_hours ? 12 : 9999) || minutes >= 60 ||
      seconds >= 60)
    return std::nullopt;
  return static_cast<double>((twelve_hours ? *hours % 12 + (afternoon ? 12 : 0) : *hours) * 3600 + *minutes * 60) +
         *seconds;
}

// A date, before the order of its three numbers is known.
struct DateText {
  std::vector<std::string> numbers;
  bool dotted = false;
  std::string rest;  // The time of day and the offset.
};

// `text` is in lower case.
std::optional<DateText> split_date(const std::string& text, DateOrder order) {
  const std::string date = text.substr(0, text.find_first_of("t, "));
  std::string rest(trim(std::string_view(text).substr(std::min(date.size() + 1, text.size()))));
  if (all_digits(date)) {
    const bool has_clock = date.size() == 8 && rest.contains(':');
    const bool alone = order == DateOrder::ymd && rest.empty() && date.size() % 2 == 0;
    if (date.size() < 8 || date.size() > 14 || (!has_clock && !alone)) return std::nullopt;
    if (alone) {
      const std::string digits = fmt::format("{:0<14}", date);
      rest = fmt::format("{}:{}:{}", digits.substr(8, 2), digits.substr(10, 2), digits.substr(12));
    }
    return DateText{{date.substr(0, 4), date.substr(4, 2), date.substr(6, 2)}, false, rest};
  }
  auto numbers = split(date, date.contains('.') ? '.' : date.contains('/') ? '/' : '-');
  if (numbers.size() != 3 || numbers[1].size() > 2 || !std::ranges::all_of(numbers, all_digits)) return std::nullopt;
  return DateText{std::move(numbers), date.contains('.'), rest};
}

// The order, if a date that ends in its year proves it.
DateOrder proven_order(const DateText& date) {
  if (date.numbers[2].size() != 4) return DateOrder::unknown;
  if (parse_integer(date.numbers[0]) > 12) return DateOrder::dmy;
  return parse_integer(date.numbers[1]) > 12 ? DateOrder::mdy : DateOrder::unknown;
}

DateOrder order_of(const DateText& date, DateOrder column_order) {
  if (date.numbers[0].size() == 4) return DateOrder::ymd;
  if (column_order != DateOrder::unknown) return column_order;
  // Where dates are written with dots, the day comes first.
  return date.dotted && date.numbers[2].size() == 4 ? DateOrder::dmy : DateOrder::unknown;
}

// Returns seconds since 1970.
std::optional<double> parse_date(DateText date, DateOrder order) {
  auto& numbers = date.numbers;
  if (order == DateOrder::mdy) std::swap(numbers[0], numbers[1]);
  if (order != DateOrder::ymd) std::swap(numbers[0], numbers[2]);
  if (numbers[0].size() == 2) numbers[0].insert(0, numbers[0] < "70" ? "20" : "19");
  const size_t zone_at = std::min(date.rest.find_first_of("+-zu"), date.rest.size());
  const std::string zone = date.rest.substr(zone_at);
  const std::string clock(trim(date.rest.substr(0, zone_at)));
  const auto midnight = parse_rfc3339(fmt::format("{}-{:0>2}-{:0>2}T00:00:00{}", numbers[0], numbers[1], numbers[2],
                                                  zone.empty() || zone == "z" || zone == "utc" ? "Z" : zone));
  const auto since = clock.empty() ? 0 : parse_time_of_day(clock);
  if (!midnight || !since) return std::nullopt;
  return to_seconds(midnight->time_since_epoch()) + *since;
}

}  // namespace

Notation find_notation(const Sheet& sheet, size_t column) {
  std::set<char> decimals;
  std::set<DateOrder> orders;
  for (const Row& row : sheet.rows) {
    const std::string_view cell = row.cell(column);
    if (all_digits(cell)) continue;
    if (const auto date = split_date(to_lower(cell), DateOrder::unknown)) {
      orders.insert(proven_order(*date));
    } else if (const auto decimal = proven_decimal(without_spaces(cell)); decimal && looks_like_value(cell)) {
      decimals.insert(*decimal);
    }
  }
  orders.erase(DateOrder::unknown);
  Notation notation{.separator = sheet.separator};
  if (decimals.size() == 1) notation.decimal = *decimals.begin();
  if (orders.size() == 1) notation.order = *orders.begin();
  return notation;
}

Result<double> parse_amount(std::string_view text, const Notation& notation) {
  std::string plain = without_spaces(text);
  auto decimal = notation.decimal ? notation.decimal : proven_decimal(plain);
  // A file with commas between its cells, and none in its numbers, has decimal points.
  if (!decimal && !plain.contains(',') && (notation.separator == ',' || !plain.contains('.'))) decimal = '.';
  if (!decimal) return fail("{} may be thousands or decimals; pass --decimal point or --decimal comma", quote(text));
  const char thousands = other_mark(*decimal);
  const size_t whole = std::min(plain.find(*decimal), plain.size());
  if (plain.contains(thousands)) {
    if (plain.rfind(thousands) > whole || !is_grouped(plain.substr(0, whole), thousands))
      return fail("{} is not a number with a decimal {}", quote(text), *decimal == '.' ? "point" : "comma");
    std::erase(plain, thousands);
  }
  const auto value = parse_number(replace_all(std::move(plain), ",", "."));
  if (!value) return fail("{} is not a number", quote(text));
  return *value;
}

Result<TimeCell> parse_time_cell(std::string_view text, const Notation& notation) {
  const std::string lower = to_lower(text);
  if (const auto date = split_date(lower, notation.order)) {
    const DateOrder order = order_of(*date, notation.order);
    if (order == DateOrder::unknown)
      return fail("the order of day and month in {} is unknown; pass --time-format dmy, mdy or ymd", quote(text));
    if (const auto seconds = parse_date(*date, order)) return TimeCell{TimeCell::Kind::date, *seconds};
    return fail("{} is not a date from 1970 to 2099; write it as 2027-01-31 09:30:00", quote(text));
  }
  if (const auto clock = parse_time_of_day(lower)) return TimeCell{TimeCell::Kind::time_of_day, *clock};
  const auto number = parse_amount(text, notation);
  if (number) return TimeCell{TimeCell::Kind::number, *number};
  if (text.find_first_not_of("0123456789.,") == std::string_view::npos && !text.empty()) return fail(number.error());
  return fail("{} is not a time; write seconds, 09:30:00 or 2027-01-31 09:30:00", quote(text));
}

}  // namespace spate::simulate

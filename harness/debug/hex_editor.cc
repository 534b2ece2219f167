#include "harness/debug/hex_editor.h"

#include <fmt/core.h>
#include <unistd.h>

#include "harness/debug/hex_view.h"
#include "harness/debug/interrupt.h"
#include "harness/support/interrupt.h"
#include "proxy/error.h"
#include "proxy/text.h"

// Last, since its macros have common names.
#define NCURSES_NOMACROS
#include <curses.h>

namespace ringside::debug {
namespace {

using proxy::UserError;

constexpr int kEscapeKey = 27;
constexpr int kEscapeMilliseconds = 50;
constexpr short kChangedColours = 1;
constexpr const char* kKeys =
    "0-f edit  Tab text  g go to  s step  r back  : command  Enter unfold  q "
    "quit";

/// Has the terminal in full-screen mode.
class Screen {
 public:
  Screen() {
    const bool terminal =
        isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
    screen_ = terminal ? newterm(nullptr, stderr, stdin) : nullptr;
    if (screen_ == nullptr) {
      throw UserError("'hex' needs a terminal; 'x' and 'set' do not");
    }
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(kEscapeMilliseconds);
    start_color();
    use_default_colors();
    init_pair(kChangedColours, COLOR_RED, -1);
  }
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen() {
    endwin();
    delscreen(screen_);
  }

 private:
  SCREEN* screen_ = nullptr;
};

void put(int row, int column, const std::string& text, attr_t look = A_NORMAL) {
  wattrset(stdscr, static_cast<int>(look));
  mvaddnstr(row, column, text.c_str(), std::max(COLS - column, 0));
}

std::string last_line(const std::string& text) {
  const auto lines = proxy::split_lines(proxy::trim(text));
  return lines.empty() ? "" : proxy::printable(lines.back());
}

class Editor {
 public:
  Editor(Client& client, std::uint64_t address) : client_(client) {
    go(address);
  }

  void run() {
    const Screen screen;
    for (int key = 0;; forget_ctrl_c()) {
      try {
        draw();
      } catch (const UserError& error) {
        put(LINES - 1, 0, last_line(error.what()));
      }
      key = getch();
      if (support::interrupted()) {
        throw support::Interrupted();
      }
      if (key == ERR || (!in_text_ && (key == 'q' || key == kEscapeKey))) {
        return;
      }
      message_.clear();
      try {
        press(key);
      } catch (const UserError& error) {
        message_ = last_line(error.what());
      }
    }
  }

 private:
  static int height() { return std::max(LINES - 2, 1); }

  void go(std::uint64_t address) {
    where_ = last_line(client_.ask("where").text);
    view_.open(address);
    cursor_ = address;
    low_digit_ = false;
  }

  void draw_row(int line, const HexView::Row& row, int margin) {
    put(line, 0, fmt::format("{:0{}x}", row.address, margin - 2));
    if (row.folded) {
      const std::uint64_t pages = (row.size - 1) / HexView::kPage + 1;
      put(line, margin,
          fmt::format("... {} empty page{} ...", pages, pages == 1 ? "" : "s"),
          A_DIM);
      return;
    }
    for (int i = 0; i < static_cast<int>(row.size); ++i) {
      const auto [value, changed] = view_.at(row.address + i);
      const attr_t look =
          changed ? A_BOLD | A_REVERSE | COLOR_PAIR(kChangedColours) : A_NORMAL;
      put(line, margin + 3 * i, fmt::format("{:02x}", value), look);
      put(line, margin + kTextColumn + i,
          {value >= ' ' && value <= '~' ? static_cast<char>(value) : '.'},
          look);
    }
  }

  void draw() {
    const auto& rows = view_.rows();
    const std::size_t row = view_.row_of(cursor_);
    top_ =
        std::clamp(top_, row - std::min<std::size_t>(row, height() - 1), row);
    const int margin = rows.back().address > UINT32_MAX ? 14 : 10;
    erase();
    put(0, 0,
        fmt::format("{:<{}}",
                    fmt::format("{:#x} {}  {}", cursor_,
                                proxy::printable(view_.name()), where_),
                    COLS),
        A_REVERSE);
    for (int line = 0; line < height() && top_ + line < rows.size(); ++line) {
      draw_row(line + 1, rows[top_ + line], margin);
    }
    put(LINES - 1, 0, message_.empty() ? kKeys : message_);
    const int column =
        rows[row].folded ? 0 : static_cast<int>(cursor_ - rows[row].address);
    move(static_cast<int>(row - top_) + 1,
         margin + (in_text_ ? kTextColumn + column
                            : 3 * column + (low_digit_ ? 1 : 0)));
    refresh();
  }

  void move_rows(std::int64_t count) {
    const auto& rows = view_.rows();
    const auto from = static_cast<std::int64_t>(view_.row_of(cursor_));
    const HexView::Row& to =
        rows[std::clamp<std::int64_t>(from + count, 0, std::ssize(rows) - 1)];
    cursor_ = to.address +
              std::min((cursor_ - rows[from].address) % HexView::kRowBytes,
                       to.size - 1);
  }

  void move_bytes(int count) {
    const auto& rows = view_.rows();
    cursor_ = std::clamp(cursor_ + (cursor_ != 0 || count > 0 ? count : 0),
                         rows.front().address,
                         rows.back().address + rows.back().size - 1);
  }

  static std::string ask_user(const std::string& prompt) {
    char typed[256] = "";
    put(LINES - 1, 0, prompt);
    clrtoeol();
    echo();
    getnstr(typed, sizeof typed - 1);
    noecho();
    return std::string(proxy::trim(typed));
  }

  void command(const std::string& line) {
    if (!line.empty()) {
      const Answer answer = client_.ask(line);
      const auto lines = proxy::split_lines(answer.text);
      go(cursor_);
      message_ =
          lines.empty() || lines[0] == where_ ? "" : proxy::printable(lines[0]);
    }
  }

  void type(int key) {
    const auto digit =
        proxy::parse_hex_number(std::string(1, static_cast<char>(key)));
    if (key < ' ' || key > '~' || (!in_text_ && !digit)) {
      return;
    }
    const bool high = !in_text_ && !low_digit_;
    const std::uint8_t old = view_.at(cursor_).value;
    client_.ask(fmt::format("set/b {:#x} = {:#x}", cursor_,
                            in_text_ ? key
                            : high   ? *digit << 4 | (old & 0x0f)
                                     : (old & 0xf0) | *digit));
    go(cursor_);
    low_digit_ = high;
    move_bytes(high ? 0 : 1);
  }

  void press(int key) {
    low_digit_ &= key < KEY_MIN;
    switch (in_text_ && key >= ' ' && key <= '~' ? 0 : key) {
      case KEY_UP:
      case KEY_DOWN:
        return move_rows(key == KEY_UP ? -1 : 1);
      case KEY_PPAGE:
      case KEY_NPAGE:
        return move_rows(key == KEY_PPAGE ? -height() : height());
      case KEY_HOME:
      case KEY_END:
        return move_rows(std::ssize(view_.rows()) * (key == KEY_HOME ? -1 : 1));
      case KEY_LEFT:
      case KEY_RIGHT:
        return move_bytes(key == KEY_LEFT ? -1 : 1);
      case '\t':
      case kEscapeKey:
        in_text_ = !in_text_;
        low_digit_ = false;
        return;
      case '\n':
        return go(cursor_);
      case 'g':
        go(address_in(
            client_.ask("print " + ask_user("go to: ")).data.at("value")));
        top_ = view_.row_of(cursor_);
        return;
      case 's':
        return command("step");
      case 'r':
        return command("back");
      case ':':
        return command(ask_user(":"));
      default:
        return type(key);
    }
  }

  static constexpr int kTextColumn = 3 * HexView::kRowBytes + 1;

  Client& client_;
  HexView view_{client_};
  std::uint64_t cursor_ = 0;
  std::size_t top_ = ~std::size_t{0};
  bool in_text_ = false;
  bool low_digit_ = false;
  std::string where_;
  std::string message_;
};

}  // namespace

void edit_hex(Client& client, const std::string& address) {
  if (!address.empty()) {
    return Editor(client,
                  address_in(client.ask("print " + address).data.at("value")))
        .run();
  }
  const Answer maps = client.ask("maps");
  for (const auto& area : maps.data.at("areas")) {
    if (area.at("memory") && area.value("permissions", "").starts_with("rw")) {
      return Editor(client, address_in(area.at("start"))).run();
    }
  }
  throw UserError("usage: hex ADDRESS");
}

}  // namespace ringside::debug

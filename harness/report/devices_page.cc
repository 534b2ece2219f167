#include "harness/report/devices_page.h"

#include "harness/report/numbers.h"
#include "harness/report/sections.h"

namespace ringside::report {
namespace {

Html row_of(const DeviceRow& row) {
  Html links;
  for (const std::size_t number : row.findings) {
    links += Html("<a href='#finding-{0}'>{0}</a> ", number);
  }
  return Html(
      "<tr><td><code>{}</code>{}</td>{}<td>{} <span class='of'>in {:.0f} "
      "s</span></td><td>{}</td><td>{}</td></tr>\n",
      row.name, row.error.empty() ? Html() : note(row.error),
      ratio_cell(row.branches), abbreviated(row.executions), row.seconds,
      row.stability ? Html("{:.1f}%", *row.stability) : Html("–"), links);
}

}  // namespace

std::string render(const DevicesPage& page) {
  Html rows;
  double seconds = 0;
  std::uint64_t executions = 0;
  for (const DeviceRow& row : page.rows) {
    rows += row_of(row);
    seconds += row.seconds;
    executions += row.executions;
  }
  Html body = summary({{"Devices", grouped(page.rows.size())},
                       {"Executions", grouped(executions)},
                       {"Time", fmt::format("{:.0f} s", seconds)},
                       {"Ringside", RINGSIDE_VERSION}});
  body += section("devices", "Coverage by device",
                  Html("<table><thead><tr><th>Device</th><th>Branches</th>"
                       "<th>Executions</th><th>Stability</th><th>Findings</th>"
                       "</tr></thead>\n<tbody>\n{}</tbody></table>\n",
                       rows));
  body += section("findings", "Findings", findings_section(page.findings));
  return document(
      "QEMU's devices",
      "Ringside report · " + counted(page.findings.size(), "finding"), body);
}

}  // namespace ringside::report

#pragma once

#include "harness/kinds/qtest/export.h"
#include "proxy/pci/driver.h"

// The far end of a device's network or line, here and in an export.

namespace ringside::pci {

/// The backend with the id `net`, or else the one with the id `line`.
proxy::pci::FarEnd far_end_in(const std::vector<std::string>& arguments);

qtest::StockMachine stock_machine(const proxy::Platform& platform,
                                  const std::vector<std::string>& arguments);

}  // namespace ringside::pci

#pragma once

#include "harness/cli/command_line.h"
#include "harness/kinds/firmware/config/load.h"

namespace ringside::chip_dump {

inline constexpr target::Setting kDump{
    "dump", target::Setting::Type::kPath, "--dump", "DUMP",
    "Start firmware from the state in this core file, coredump or raw RAM"};
inline constexpr target::Setting kRegisters{
    "dump_registers", target::Setting::Type::kPath, "--registers", "FILE",
    "For a dump: the registers, as gdb, OpenOCD or J-Link print them"};
inline constexpr target::Setting kRamBase{
    "dump_base", target::Setting::Type::kText, "--ram-base", "ADDRESS",
    "Where raw RAM starts (default: where the image's stack is)"};

/// Attaches the dump that these settings name, if they do. Throws UserError.
void attach_given(firmware_config::Firmware& firmware,
                  const target::Options& options);

/// Has commands take a dump in place of an input, as where firmware starts.
void add_commands(cli::CommandLine& line);

}  // namespace ringside::chip_dump

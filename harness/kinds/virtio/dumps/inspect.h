#pragma once

#include "harness/target/capabilities.h"

namespace ringside::virtio_dump {

/// For `ringside inspect`. It takes any file for a guest's memory, and shows
/// only descriptors and request headers. Throws UserError.
std::optional<target::Inspection> inspect(const target::DumpFiles& files,
                                          const target::Options& options);

}  // namespace ringside::virtio_dump

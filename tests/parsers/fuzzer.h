#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "harness/support/files.h"
#include "proxy/random.h"

// Each other source here defines the first two functions, and makes a libFuzzer
// program with fuzzer.cc. bench/parsers builds and runs them.

namespace ringside::parsers {

/// Gives `file` to each parser of the group, and uses what they accept.
void parse(proxy::ByteView file);

/// A change that byte mutations would not find, such as to another form of the
/// same file. May throw UserError.
std::optional<proxy::Bytes> convert(proxy::ByteView file,
                                    proxy::Random& random);

/// False if `work` throws a UserError. Any other exception ends the program.
bool accepts(const std::function<void()>& work);

/// Ends the program unless `holds`.
void require(bool holds, std::string_view what);

/// Writes to the current folder, and returns the file's path.
support::Path put(const char* name, proxy::ByteView contents);

/// `bytes` after one of libFuzzer's own mutations.
proxy::Bytes mutated(proxy::Bytes bytes);

}  // namespace ringside::parsers

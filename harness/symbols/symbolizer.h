#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/support/files.h"
#include "harness/target/execution.h"

namespace ringside::symbols {

/// Functions, files and lines for the addresses of one ELF file.
class Symbolizer {
 public:
  /// A file that cannot be read has no symbols.
  explicit Symbolizer(const support::Path& elf);
  ~Symbolizer();

  /// The frames at an address as the file was linked, innermost first: several
  /// where calls were inlined, and none if the file says nothing of it.
  [[nodiscard]] target::Backtrace frames_at(std::uint64_t address) const;
  /// The same from DWARF alone. It takes logarithmic time, where a search of
  /// the symbol table takes linear time.
  [[nodiscard]] target::Backtrace source_at(std::uint64_t address) const;

  /// Where the statements of a function start, in all its copies, inlined or
  /// not. It looks in the units whose name ends with `file`.
  [[nodiscard]] std::vector<std::uint64_t> statements_of(
      std::string_view function, std::string_view file = "") const;

  /// Visits the code of each copy, inlined or not, of the functions whose name
  /// is wanted.
  void visit_copies(const std::function<bool(const std::string&)>& is_wanted,
                    const std::function<void(std::uint64_t start,
                                             std::uint64_t end)>& visit) const;

  /// Visits each row of the line tables: the code from `start` up to `end`.
  /// Files have their whole paths.
  using LineVisitor =
      std::function<void(std::uint64_t start, std::uint64_t end,
                         const std::string& file, unsigned line)>;
  void visit_lines(const LineVisitor& visit) const;

  /// Visits the code of each copy of each function, inlined or not, with where
  /// it is declared: a whole path. The name is the linker's.
  using FunctionVisitor = std::function<void(
      std::uint64_t start, std::uint64_t end, const target::Frame& function)>;
  void visit_functions(const FunctionVisitor& visit) const;

  /// A frame's file may be relative to the folder that the compiler ran in.
  [[nodiscard]] std::string whole_path(const target::Frame& frame) const;

  /// Of all that the file's program headers load.
  [[nodiscard]] std::uint64_t lowest_address() const;

 private:
  struct Index;
  std::unique_ptr<Index> index_;
};

}  // namespace ringside::symbols

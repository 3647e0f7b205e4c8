// A Program as Runtime.h presents it: by name, and with a host's arrays. Failures are still exceptions here.
#pragma once

#include "runtime/capi/Runtime.h"
#include "runtime/program/Program.h"

namespace mote::capi {

class HostedProgram {
public:
  HostedProgram(const MoteCode &code, const MoteOptions &options);

  void call(std::string_view kernel, std::span<const MoteInput> arguments,
            std::span<const MoteOutput> results);

  size_t count(const char *owner) const { return count(find(owner)); }
  void readBounds(const char *grid, int64_t *origin, int64_t *shape, size_t length) const;
  void readIndices(const char *owner, int32_t *indices, size_t length) const;
  void read(const char *owner, const MoteOutput &field) const;
  void write(const char *owner, const MoteInput &field);
  void writeCells(const char *grid, const int32_t *indices, size_t indicesLength, const MoteInput &field);
  int32_t emit(const char *set, size_t count, std::span<const MoteInput> fields);

  void allowNan(bool isAllowed) { program.allowNan(isAllowed); }
  void saveCheckpoint(const char *path) const { program.saveCheckpoint(path); }
  void loadCheckpoint(const char *path) { program.loadCheckpoint(path); }

private:
  struct Owner {
    enum class Kind : uint8_t { Globals, Set, Grid };
    Kind kind;
    int number;
    std::string_view name;
    const abi::Record *record;

    std::string describe(std::string_view field) const;
    /// The field that an array stands for, which must have its type.
    const abi::Field &match(const char *field, MoteType type) const;
    runtime::FieldData copyIn(const MoteInput &input, size_t count) const;
  };

  Owner find(const char *name) const;
  const abi::Grid &gridOf(const Owner &owner) const;
  size_t count(const Owner &owner) const;
  /// Has at least these fields.
  runtime::Snapshot snapshotOf(const Owner &owner, const std::vector<std::string> &fields) const;
  std::vector<int32_t> indicesOf(const Owner &owner) const;

  runtime::Program program;
};

} // namespace mote::capi

// A Program as Runtime.h presents it: by name, and with a host's arrays. Failures are still exceptions here.
#pragma once

#include "runtime/capi/Runtime.h"
#include "runtime/core/Program.h"

namespace mote::capi {

class HostedProgram {
public:
  HostedProgram(const MoteCode &code, const MoteOptions &options);

  void call(std::string_view kernel, std::span<const MoteInput> arguments,
            std::span<const MoteOutput> results);

  size_t count(const char *owner) const { return program.count(find(owner).id); }
  void readBounds(const char *grid, int64_t *origin, int64_t *shape, size_t length) const;
  /// `Integer` is `int32_t` or `int64_t`.
  template <class Integer>
  void readIndices(const char *owner, Integer *indices, size_t length) const;
  void read(const char *owner, const MoteOutput &field) const;
  void write(const char *owner, const MoteInput &field);
  void writeCells(const char *grid, const int32_t *indices, size_t indicesLength, const MoteInput &field);
  template <class Integer>
  void emit(const char *set, size_t count, std::span<const MoteInput> fields, Integer *firstId);

  const runtime::Snapshot &rowsOf(std::string_view table) const;
  void readColumn(std::string_view table, const MoteOutput &column) const;
  bool isStopped() const { return program.isStopped(); }

  void allowNan(bool isAllowed) { program.allowNan(isAllowed); }
  void saveCheckpoint(const char *path) const { program.saveCheckpoint(path); }
  void loadCheckpoint(const char *path) { program.loadCheckpoint(path); }

private:
  /// Null names the globals.
  abi::OwnerView find(const char *name) const;

  runtime::Program program;
};

} // namespace mote::capi

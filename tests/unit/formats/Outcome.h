#pragma once

#include "runtime/formats/Formats.h"

#include <fmt/format.h>

namespace mote::io {

/// What a file loads as, or the message that refuses it.
inline std::string outcomeOf(std::string_view text, const abi::OwnerView &source, const char *name,
                             const abi::ColumnNames &options = {}) {
  try {
    const runtime::Snapshot snapshot = decode(text, name, source, options);
    std::string values =
        snapshot.indices.empty() ? "" : fmt::format("at {};", fmt::join(snapshot.indices, " "));
    for (const runtime::FieldData &data : snapshot.fields) {
      values += data.field.name;
      for (int64_t entry = 0; entry < snapshot.count * entryCount(data.field); ++entry)
        values += fmt::format(" {:g}", entryAt(data, entry));
      values += ';';
    }
    return values;
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

struct Case {
  std::string text;
  const char *expected;
};

} // namespace mote::io

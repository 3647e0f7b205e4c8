#include "runtime/io/Source.h"

#include <cstring>

namespace mote::io {
namespace {

template <typename T>
double read(const runtime::FieldData &data, int64_t position) {
  T value;
  std::memcpy(&value, data.bytes.data() + position * sizeof(T), sizeof(T));
  return static_cast<double>(value);
}

} // namespace

bool isPosition(const abi::Field &field) {
  const int64_t entries = entryCount(field);
  return field.name == "x" && field.type != abi::Scalar::Bool && field.shape.size() <= 1 && entries >= 1 &&
         entries <= 3;
}

const runtime::FieldData *findField(const runtime::Snapshot &snapshot, std::string_view name) {
  for (const runtime::FieldData &data : snapshot.fields)
    if (data.field.name == name)
      return &data;
  return nullptr;
}

double entryAt(const runtime::FieldData &data, int64_t position) {
  switch (data.field.type) {
  case abi::Scalar::F32:
    return read<float>(data, position);
  case abi::Scalar::F64:
    return read<double>(data, position);
  case abi::Scalar::I64:
    return read<int64_t>(data, position);
  default:
    return read<int32_t>(data, position);
  }
}

int64_t cellIndex(const abi::Grid &grid, const runtime::Snapshot &snapshot, int64_t cell, size_t axis) {
  const size_t rank = grid.origin.size();
  if (!snapshot.indices.empty())
    return snapshot.indices[cell * rank + axis];
  for (size_t later = axis + 1; later < rank; ++later)
    cell /= grid.shape[later];
  return grid.origin[axis] + cell % grid.shape[axis];
}

} // namespace mote::io

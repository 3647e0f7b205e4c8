#include "runtime/capi/HostedProgram.h"

#include "runtime/abi/GpuDescription.h"
#include "runtime/abi/Spirv.h"
#include "runtime/capi/Arrays.h"
#include "runtime/cpu/CpuBackend.h"
#include "runtime/gpu/GpuBackend.h"
#include "runtime/gpu/cuda/Cuda.h"
#include "runtime/gpu/opencl/OpenCl.h"

#include <fmt/format.h>

#include <algorithm>

namespace mote::capi {
namespace {

using runtime::FieldData;
using runtime::Snapshot;

void *findSymbol(const MoteCode &code, std::string_view name) {
  const std::span symbols(code.symbols, code.symbolCount);
  const auto symbol = std::ranges::find(symbols, name, &MoteSymbol::name);
  return symbol == symbols.end() ? nullptr : const_cast<void *>(symbol->address);
}

runtime::RunOptions runOptionsFor(const MoteOptions &options) {
  runtime::RunOptions result{.threads = options.threads, .seed = options.seed};
  if (options.print)
    result.print = [options](std::string_view line) {
      options.print(options.context, std::string(line).c_str());
    };
  return result;
}

/// Checks a kernel's arguments or results, and gives zeroed slots for them.
template <class Array>
std::vector<uint64_t> makeSlots(const abi::Kernel &kernel, const std::vector<abi::Value> &values,
                                std::span<const Array> arrays) {
  constexpr bool kResults = std::is_same_v<Array, MoteOutput>;
  if (arrays.size() != values.size())
    throw std::invalid_argument(fmt::format("kernel `{}` has {} {}, not {}", kernel.name, values.size(),
                                            kResults ? "results" : "arguments", arrays.size()));
  size_t entries = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string what = fmt::format("`{}` of kernel `{}`", values[i].name, kernel.name);
    const bool isDropped = kResults && !arrays[i].data;
    checkType(what, arrays[i].type, values[i].type);
    if (!isDropped)
      checkLength(what, arrays[i].data, arrays[i].length, abi::entryCount(values[i].shape));
    entries += abi::entryCount(values[i].shape);
  }
  return std::vector<uint64_t>(entries);
}

std::string describe(const abi::OwnerView &owner, std::string_view field) {
  return fmt::format("`{}{}{}`", owner.name, owner.name.empty() ? "" : ".", field);
}

/// The field that an array stands for, which must have its type.
const abi::Field &match(const abi::OwnerView &owner, const char *wanted, MoteType type) {
  if (!wanted)
    throw std::invalid_argument("the field's name is null");
  const auto field = std::ranges::find(owner.record->fields, wanted, &abi::Field::name);
  if (field == owner.record->fields.end() || field->hidden)
    throw std::invalid_argument(fmt::format("the program has no {}", describe(owner, wanted)));
  checkType(describe(owner, wanted), type, field->type);
  return *field;
}

FieldData copyIn(const abi::OwnerView &owner, const MoteInput &input, size_t count) {
  const abi::Field &field = match(owner, input.name, input.type);
  checkLength(describe(owner, field.name), input.data, input.length, count * abi::entryCount(field));
  FieldData data{field, std::vector<std::byte>(input.length * abi::sizeOf(field.type))};
  unpack(input, data.bytes, abi::sizeOf(field.type));
  return data;
}

const abi::Grid &gridOf(const abi::OwnerView &owner) {
  if (!owner.grid)
    throw std::invalid_argument(fmt::format("`{}` is not a grid", owner.name));
  return *owner.grid;
}

runtime::BackendFactory backendFor(const MoteCode &code) {
  namespace gpu = runtime::gpu;
  const void *image = findSymbol(code, abi::kGpuImageSymbol);
  if (!image)
    return runtime::startOnCpu;
  const gpu::Driver &driver =
      runtime::load<uint64_t>(image) == abi::spirv::Image::kMagic ? gpu::loadOpenCl() : gpu::loadCuda();
  return gpu::startOn(driver, gpu::findDevice(driver, "", /*turn=*/0));
}

} // namespace

HostedProgram::HostedProgram(const MoteCode &code, const MoteOptions &options)
    : program([code](const std::string &name) { return findSymbol(code, name); }, backendFor(code),
              runOptionsFor(options)) {}

void HostedProgram::call(std::string_view name, std::span<const MoteInput> arguments,
                         std::span<const MoteOutput> results) {
  const abi::Kernel &kernel = program.kernel(name);
  std::vector<uint64_t> in = makeSlots(kernel, kernel.arguments, arguments),
                        out = makeSlots(kernel, kernel.results, results);

  std::span<uint64_t> rest = in;
  for (const MoteInput &argument : arguments) {
    unpack(argument, std::as_writable_bytes(rest), sizeof(uint64_t));
    rest = rest.subspan(argument.length);
  }
  program.call(name, in, out);
  rest = out;
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].data)
      pack(std::as_bytes(rest), sizeof(uint64_t), results[i]);
    rest = rest.subspan(abi::entryCount(kernel.results[i].shape));
  }
}

void HostedProgram::readBounds(const char *name, int64_t *origin, int64_t *shape, size_t length) const {
  const abi::OwnerView owner = find(name);
  const abi::Grid &grid = gridOf(owner);
  if (grid.shape.empty())
    throw std::invalid_argument(fmt::format("`{}` is unbounded", grid.name));
  checkLength(fmt::format("the origin of `{}`", grid.name), origin, length, grid.origin.size());
  checkLength(fmt::format("the shape of `{}`", grid.name), shape, length, grid.shape.size());
  std::ranges::copy(grid.origin, origin);
  std::ranges::copy(grid.shape, shape);
}

static void requireRoomForIds(const abi::OwnerView &owner, int bytes) {
  if (owner.id.isSet() && abi::sizeOf(owner.record->idType()) > bytes)
    throw std::invalid_argument(
        fmt::format("the ids of `{}` are `i64`, and do not fit an `int32_t`", owner.name));
}

template <class Integer>
void HostedProgram::readIndices(const char *name, Integer *indices, size_t length) const {
  const abi::OwnerView owner = find(name);
  requireRoomForIds(owner, sizeof(Integer));
  const std::vector<int64_t> found = program.indices(owner.id);
  checkLength(fmt::format("the list of the elements of `{}`", owner.name), indices, length, found.size());
  std::ranges::copy(found, indices);
}
template void HostedProgram::readIndices(const char *, int32_t *, size_t) const;
template void HostedProgram::readIndices(const char *, int64_t *, size_t) const;

void HostedProgram::read(const char *name, const MoteOutput &output) const {
  const abi::OwnerView owner = find(name);
  const abi::Field &field = match(owner, output.name, output.type);
  const Snapshot snapshot = program.read(owner.id, {&field.name, 1});
  checkLength(describe(owner, field.name), output.data, output.length,
              snapshot.count * abi::entryCount(field));
  pack(snapshot.fields.front().bytes, abi::sizeOf(field.type), output);
}

void HostedProgram::write(const char *name, const MoteInput &input) {
  const abi::OwnerView owner = find(name);
  Snapshot values{.count = program.count(owner.id)};
  values.fields.push_back(copyIn(owner, input, values.count));
  if (owner.grid && owner.grid->isSparse())
    values.indices = program.indices(owner.id);
  program.write(owner.id, values);
}

void HostedProgram::writeCells(const char *name, const int32_t *indices, size_t indicesLength,
                               const MoteInput &input) {
  const abi::OwnerView owner = find(name);
  const size_t rank = gridOf(owner).origin.size();
  if (indicesLength % rank != 0)
    throw std::invalid_argument(fmt::format("a cell of `{}` has {} indices, but the list's length is {}",
                                            owner.name, rank, indicesLength));
  checkLength(fmt::format("the cells of `{}`", owner.name), indices, indicesLength, indicesLength);
  Snapshot values{.count = int64_t(indicesLength / rank)};
  values.fields.push_back(copyIn(owner, input, values.count));
  values.indices.assign(indices, indices + indicesLength);
  program.write(owner.id, values);
}

template <class Integer>
void HostedProgram::emit(const char *name, size_t count, std::span<const MoteInput> fields,
                         Integer *firstId) {
  const abi::OwnerView owner = find(name);
  requireRoomForIds(owner, sizeof(Integer));
  if (std::cmp_greater(count, abi::idLimitOf(abi::Scalar::I64)))
    throw std::invalid_argument(fmt::format("`{}` has too few ids for {} particles", owner.name, count));
  Snapshot values{.count = int64_t(count)};
  for (const MoteInput &input : fields)
    if (input.data || input.length > 0)
      values.fields.push_back(copyIn(owner, input, count));
  const abi::Id first = program.emit(owner.id, values);
  if (firstId)
    *firstId = Integer(first);
}
template void HostedProgram::emit(const char *, size_t, std::span<const MoteInput>, int32_t *);
template void HostedProgram::emit(const char *, size_t, std::span<const MoteInput>, int64_t *);

const Snapshot &HostedProgram::rowsOf(std::string_view table) const {
  const std::vector<abi::Table> &tables = program.description().tables;
  const auto found = std::ranges::find(tables, table, &abi::Table::name);
  if (found == tables.end())
    throw std::invalid_argument(fmt::format("the program records no table `{}`", table));
  return program.tables()[found - tables.begin()];
}

void HostedProgram::readColumn(std::string_view table, const MoteOutput &output) const {
  const Snapshot &rows = rowsOf(table);
  const char *name = output.name ? output.name : "";
  const std::string what = fmt::format("`{}` in table `{}`", name, table);
  const FieldData *column = findField(rows, name);
  if (!column)
    throw std::invalid_argument("the program has no " + what);
  checkType(what, output.type, column->field.type);
  checkLength(what, output.data, output.length, rows.count * abi::entryCount(column->field));
  pack(column->bytes, abi::sizeOf(column->field.type), output);
}

abi::OwnerView HostedProgram::find(const char *name) const {
  for (const abi::OwnerView &owner : program.description().owners())
    if (name ? *name && owner.name == name : owner.name.empty())
      return program.view(owner.id);
  throw std::invalid_argument(fmt::format("the program has no set or grid `{}`", name));
}

} // namespace mote::capi

#include "runtime/capi/HostedProgram.h"

#include "runtime/abi/GpuDescription.h"
#include "runtime/capi/Arrays.h"
#include "runtime/cuda/Driver.h"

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

runtime::RunOptions runOptionsFor(const MoteCode &code, const MoteOptions &options) {
  runtime::RunOptions result{.threads = options.threads, .seed = options.seed};
  if (options.print)
    result.print = [options](std::string_view line) {
      options.print(options.context, std::string(line).c_str());
    };
  if (findSymbol(code, abi::kGpuImageSymbol))
    result.gpu = &runtime::cuda::loadDriver();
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
      checkLength(what, arrays[i].data, arrays[i].length, countEntries(values[i].shape));
    entries += countEntries(values[i].shape);
  }
  return std::vector<uint64_t>(entries);
}

} // namespace

std::string HostedProgram::Owner::describe(std::string_view field) const {
  return fmt::format("`{}{}{}`", name, name.empty() ? "" : ".", field);
}

const abi::Field &HostedProgram::Owner::match(const char *wanted, MoteType type) const {
  if (!wanted)
    throw std::invalid_argument("the field's name is null");
  const auto field = std::ranges::find(record->fields, wanted, &abi::Field::name);
  if (field == record->fields.end() || field->hidden)
    throw std::invalid_argument(fmt::format("the program has no {}", describe(wanted)));
  checkType(describe(wanted), type, field->type);
  return *field;
}

FieldData HostedProgram::Owner::copyIn(const MoteInput &input, size_t count) const {
  const abi::Field &field = match(input.name, input.type);
  checkLength(describe(field.name), input.data, input.length, count * abi::entryCount(field));
  FieldData data{field, std::vector<std::byte>(input.length * abi::sizeOf(field.type))};
  unpack(input, data.bytes, abi::sizeOf(field.type));
  return data;
}

HostedProgram::HostedProgram(const MoteCode &code, const MoteOptions &options)
    : program([code](const std::string &name) { return findSymbol(code, name); },
              runOptionsFor(code, options)) {}

void HostedProgram::call(std::string_view name, std::span<const MoteInput> arguments,
                         std::span<const MoteOutput> results) {
  const std::vector<abi::Kernel> &kernels = program.description().kernels;
  const auto kernel = std::ranges::find(kernels, name, &abi::Kernel::name);
  if (kernel == kernels.end())
    throw std::invalid_argument(fmt::format("the program has no kernel `{}`", name));
  std::vector<uint64_t> in = makeSlots(*kernel, kernel->arguments, arguments),
                        out = makeSlots(*kernel, kernel->results, results);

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
    rest = rest.subspan(countEntries(kernel->results[i].shape));
  }
}

void HostedProgram::readBounds(const char *name, int64_t *origin, int64_t *shape, size_t length) const {
  const abi::Grid &grid = gridOf(find(name));
  if (grid.shape.empty())
    throw std::invalid_argument(fmt::format("`{}` is unbounded", grid.name));
  checkLength(fmt::format("the origin of `{}`", grid.name), origin, length, grid.origin.size());
  checkLength(fmt::format("the shape of `{}`", grid.name), shape, length, grid.shape.size());
  std::ranges::copy(grid.origin, origin);
  std::ranges::copy(grid.shape, shape);
}

void HostedProgram::readIndices(const char *name, int32_t *indices, size_t length) const {
  const Owner owner = find(name);
  const std::vector<int32_t> found = indicesOf(owner);
  checkLength(fmt::format("the list of the elements of `{}`", owner.name), indices, length, found.size());
  std::ranges::copy(found, indices);
}

void HostedProgram::read(const char *name, const MoteOutput &output) const {
  const Owner owner = find(name);
  const abi::Field &field = owner.match(output.name, output.type);
  const Snapshot snapshot = snapshotOf(owner, {field.name});
  checkLength(owner.describe(field.name), output.data, output.length,
              snapshot.count * abi::entryCount(field));
  for (const FieldData &data : snapshot.fields)
    if (data.field.name == field.name)
      pack(data.bytes, abi::sizeOf(field.type), output);
}

void HostedProgram::write(const char *name, const MoteInput &input) {
  const Owner owner = find(name);
  Snapshot values{.count = int64_t(count(owner))};
  values.fields.push_back(owner.copyIn(input, values.count));
  switch (owner.kind) {
  case Owner::Kind::Globals:
    return program.writeGlobals(values);
  case Owner::Kind::Set:
    return program.writeSet(owner.number, values);
  case Owner::Kind::Grid:
    if (!gridOf(owner).levelSides.empty())
      values.indices = indicesOf(owner);
    return program.writeGrid(owner.number, values);
  }
}

void HostedProgram::writeCells(const char *name, const int32_t *indices, size_t indicesLength,
                               const MoteInput &input) {
  const Owner owner = find(name);
  const size_t rank = gridOf(owner).origin.size();
  if (indicesLength % rank != 0)
    throw std::invalid_argument(fmt::format("a cell of `{}` has {} indices, but the list's length is {}",
                                            owner.name, rank, indicesLength));
  checkLength(fmt::format("the cells of `{}`", owner.name), indices, indicesLength, indicesLength);
  Snapshot values{.count = int64_t(indicesLength / rank)};
  values.fields.push_back(owner.copyIn(input, values.count));
  values.indices.assign(indices, indices + indicesLength);
  program.writeGrid(owner.number, values);
}

int32_t HostedProgram::emit(const char *name, size_t count, std::span<const MoteInput> fields) {
  const Owner owner = find(name);
  if (owner.kind != Owner::Kind::Set)
    throw std::invalid_argument(fmt::format("`{}` is not a set of particles", owner.name));
  if (count > INT32_MAX)
    throw std::invalid_argument(fmt::format("`{}` has too few ids for {} particles", owner.name, count));
  Snapshot values{.count = int64_t(count)};
  for (const MoteInput &input : fields)
    if (input.data || input.length > 0)
      values.fields.push_back(owner.copyIn(input, count));
  return program.emit(owner.number, values);
}

HostedProgram::Owner HostedProgram::find(const char *name) const {
  const abi::Description &description = program.description();
  if (!name)
    return {Owner::Kind::Globals, 0, {}, &description.globals};
  const auto &[sets, grids] = std::tie(description.sets, description.grids);
  if (const auto set = std::ranges::find(sets, name, &abi::Set::name); set != sets.end())
    return {Owner::Kind::Set, int(set - sets.begin()), set->name, &set->record};
  if (const auto grid = std::ranges::find(grids, name, &abi::Grid::name); grid != grids.end())
    return {Owner::Kind::Grid, int(grid - grids.begin()), grid->name, &grid->record};
  throw std::invalid_argument(fmt::format("the program has no set or grid `{}`", name));
}

const abi::Grid &HostedProgram::gridOf(const Owner &owner) const {
  if (owner.kind != Owner::Kind::Grid)
    throw std::invalid_argument(fmt::format("`{}` is not a grid", owner.name));
  return program.description().grids[owner.number];
}

size_t HostedProgram::count(const Owner &owner) const {
  if (owner.kind == Owner::Kind::Globals)
    return 1;
  if (owner.kind == Owner::Kind::Set)
    return program.particleCount(owner.number);
  const abi::Grid &grid = gridOf(owner);
  return grid.levelSides.empty() ? countEntries(grid.shape) : indicesOf(owner).size() / grid.origin.size();
}

Snapshot HostedProgram::snapshotOf(const Owner &owner, const std::vector<std::string> &fields) const {
  if (owner.kind == Owner::Kind::Globals)
    return program.readGlobals();
  return owner.kind == Owner::Kind::Set ? program.readSet(owner.number, fields)
                                        : program.readGrid(owner.number, fields);
}

std::vector<int32_t> HostedProgram::indicesOf(const Owner &owner) const {
  // To name no field would copy them all.
  std::vector<std::string> one;
  const std::vector<abi::Field> &fields = owner.record->fields;
  if (const auto first = std::ranges::find(fields, false, &abi::Field::hidden); first != fields.end())
    one.push_back(first->name);
  return snapshotOf(owner, one).indices;
}

} // namespace mote::capi

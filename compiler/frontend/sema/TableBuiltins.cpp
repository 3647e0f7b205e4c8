// `record` and `stop`, which go by the frames of a run.
#include "compiler/frontend/sema/Builtins.h"
#include "runtime/abi/Description.h"

#include <fmt/ranges.h>

namespace mote::frontend {

using llvm::StringRef;
using Kind = Statement::Kind;

static constexpr const char *kFrameCounter = "(frame)";

const Variable &Elaborator::stopFlag() { return hiddenGlobal(abi::kStopGlobal, {Type::Bool}); }

std::pair<StringRef, Tensor> Elaborator::clock() {
  llvm::StringMap<Entity> &entities = modules.front().entities;
  if (const auto time = entities.find("time"); time != entities.end()) {
    const ast::Declaration::Kind kind = time->second.declaration->kind;
    if (kind == ast::Declaration::Kind::Var || kind == ast::Declaration::Kind::Let)
      if (const Value now = read(resolve(time->second, builder.cursor.where));
          now.as<Tensor>() && now.as<Tensor>()->isScalar())
        return {"time", *now.as<Tensor>()};
  }
  return {"frame", builder.load(hiddenGlobal(kFrameCounter))};
}

void Elaborator::addFramePrologue() {
  const auto kernel = llvm::find_if(program.kernels, [](const Kernel &each) { return each.name == "frame"; });
  if (kernel == program.kernels.end())
    return;
  Block prologue;
  const auto restore = builder.saveCursor();
  builder.cursor = {.block = &prologue, .where = kernel->where};
  if (const Variable *counter = hiddenGlobals.lookup(kFrameCounter))
    Place(*counter).update(builder, Operator::Add, Tensor(integer(1)));
  if (const Variable *flag = hiddenGlobals.lookup(abi::kStopGlobal))
    Place(*flag).store(builder, Tensor(boolean(false)));
  kernel->body.insert(kernel->body.begin(), prologue.begin(), prologue.end());
}

namespace {

using Row = std::vector<std::pair<StringRef, Tensor>>;

std::string tableName(const BuiltinCall &call) {
  const Value found = call.elaborator.value(call.positional.front());
  if (!found.as<std::string>())
    call.expected(0, "a table's name", found);
  const StringRef name = *found.as<std::string>();
  if (!abi::isTableName(name))
    throw Problem(call.positional.front().where, Diag::BadTableName);
  return name.str();
}

Row readRow(const BuiltinCall &call) {
  std::vector<StringRef> names;
  for (const ast::Expression &argument : call.named)
    names.push_back(argument.token.text());
  namedValues(call.named, "`record`", "value", names);
  if (names.empty())
    throw call.builder.problem(Diag::Expected, "`name = value` after the table's name", "nothing");
  Row row;
  for (const ast::Expression &argument : call.named)
    row.emplace_back(argument.token.text(), call.elaborator.tensor(argument.operands.front()));

  const auto clock = call.elaborator.clock();
  const auto given = llvm::find_if(
      row, [&](const auto &value) { return value.first == "time" || value.first == clock.first; });
  if (given == row.end())
    row.insert(row.begin(), clock);
  else
    std::rotate(row.begin(), given, given + 1);
  return row;
}

const Table &tableFor(Builder &builder, const std::string &name, const Row &row) {
  std::deque<Table> &tables = builder.program.tables;
  if (const auto known = llvm::find_if(tables, [&](const Table &table) { return table.name == name; });
      known != tables.end())
    return *known;
  Table &table = tables.emplace_back(Table{name, builder.cursor.where});
  for (const auto &[column, value] : row)
    table.columns.push_back({column.str(), {builder.sized(value.type(), value.entries), value.shape}});
  return table;
}

Value record(const BuiltinCall &call) {
  Builder &builder = call.builder;
  call.requireSerial();
  const std::string name = tableName(call);
  const Row row = readRow(call);
  const Table &table = tableFor(builder, name, row);
  Operands operands;
  for (const Parameter &column : table.columns) {
    const auto value = llvm::find_if(row, [&](const auto &each) { return each.first == column.name; });
    if (value == row.end() || row.size() != table.columns.size())
      throw builder
          .problem(
              Diag::OtherColumns, name,
              fmt::format("`{}`",
                          fmt::join(llvm::map_range(table.columns, std::mem_fn(&Parameter::name)), "`, `")))
          .note(table.where, Diag::FirstRecorded, name);
    operands.append(convert(builder, value->second, column.type).entries);
  }
  builder.add(Kind::Record, operands).table = &table;
  return Nothing{};
}

Value stop(const BuiltinCall &call) {
  Place(call.elaborator.stopFlag()).update(call.builder, Operator::Or, Tensor(boolean(true)));
  return Nothing{};
}

constexpr Builtin kFunctions[] = {
    {"record", 1, 1, record, /*takesNamedArguments=*/true},
    {"stop", 0, 0, stop},
};

} // namespace

llvm::ArrayRef<Builtin> tableBuiltins() { return kFunctions; }

} // namespace mote::frontend

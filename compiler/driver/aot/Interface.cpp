#include "compiler/driver/aot/Interface.h"

#include "compiler/driver/aot/CNames.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/ranges.h>

namespace mote::aot {
namespace {

using Strings = std::vector<std::string>;

struct Spelling {
  const char *inC, *tag;
};

Spelling spell(abi::Scalar type) {
  constexpr std::array<Spelling, 5> kSpellings{{{"bool", "MOTE_BOOL"},
                                                {"int32_t", "MOTE_I32"},
                                                {"int64_t", "MOTE_I64"},
                                                {"float", "MOTE_F32"},
                                                {"double", "MOTE_F64"}}};
  return kSpellings[int(type)];
}

abi::Value valueOf(const abi::Field &field) { return {field.name, field.type, field.shape}; }

std::string typeInMote(const abi::Value &value) {
  return abi::spellType({value.name, value.type, value.shape});
}

std::string describe(const abi::Value &value) { return fmt::format("{}: {}", value.name, typeInMote(value)); }

/// Initializes a MoteInput or a MoteOutput.
std::string array(const abi::Value &value, std::string_view data, std::string_view length) {
  return fmt::format("{{{}, {}, {}, {}}}", toStringLiteral(value.name), spell(value.type).tag, data, length);
}

/// Two arguments: an array of `type`, and its length.
std::string listOf(const char *type, const Strings &items) {
  return items.empty() ? "NULL, 0"
                       : fmt::format("({}[]){{{}}}, {}", type, fmt::join(items, ", "), items.size());
}

/// One scalar or tensor as a function's parameter.
struct Parameter {
  enum class Direction : uint8_t { In, Out };

  Parameter(const abi::Value &value, const std::string &name, Direction direction) {
    const int64_t entries = llvm::product_of(value.shape);
    const bool isIn = direction == Direction::In, isScalar = value.shape.empty();
    const char *type = spell(value.type).inC;
    declaration = isScalar ? fmt::format("{} {}{}", type, isIn ? "" : "*", name)
                           : fmt::format("{}{} {}[{}]", isIn ? "const " : "", type, name, entries);
    asArray = array(value, isIn && isScalar ? "&" + name : name, std::to_string(entries));
  }

  std::string declaration, asArray;
};

/// Where two names collide in C, the one that needs no change keeps its own.
template <class Items, class Item = Items::value_type>
std::vector<Item> plainNamesFirst(const Items &items) {
  std::vector<Item> ordered;
  for (const bool plain : {true, false})
    for (const Item &item : items)
      if ((toIdentifier(item.name) == item.name) == plain)
        ordered.push_back(item);
  return ordered;
}

std::vector<abi::Value> visibleFields(const abi::Record &record) {
  std::vector<abi::Value> fields;
  for (const abi::Field &field : record.fields)
    if (!field.hidden)
      fields.push_back(valueOf(field));
  return plainNamesFirst(fields);
}

class InterfaceWriter {
public:
  explicit InterfaceWriter(const std::string &prefix)
      : prefix(prefix), programType(claim("program")), create(claim("create")) {}

  Interface write(const abi::Description &description) && {
    const std::string createChecked = addLifeCycle();
    for (const abi::Kernel &kernel : plainNamesFirst(description.kernels))
      addKernel(kernel);
    for (const abi::Set &set : plainNamesFirst(description.sets))
      addSet(set);
    for (const abi::Grid &grid : plainNamesFirst(description.shownGrids()))
      addGrid(grid);
    for (const abi::Value &global : visibleFields(description.globals))
      addGlobal(global);
    for (const abi::Table &table : plainNamesFirst(description.tables))
      addTable(table);
    if (std::ranges::count(description.globals.fields, abi::kStopGlobal, &abi::Field::name) > 0) {
      addHeading("Whether the last `frame` has called `stop()`.");
      addMethod("stopped", {"bool *stopped"}, "moteIsStopped", {"stopped"});
    }

    result.signature = fmt::format("{:016x}", llvm::xxh3_64bits(prototypes));
    result.declarations =
        fmt::format(R"(typedef struct {0} {0};
{1}
/* Makes a state of its own, with every field at its first value. `options` may be null. */
static inline MoteStatus {2}(const MoteOptions *options, {0} **program) {{
  return {3}("{4}", options, program);
}}
)",
                    programType, result.declarations, create, createChecked, result.signature);
    return std::move(result);
  }

private:
  std::string claim(const std::string &name) {
    std::string identifier = names.claim(prefix + "_" + name);
    checkNotReserved(identifier);
    return identifier;
  }

  void addHeading(const std::string &text) {
    result.declarations += fmt::format("\n/* {} */\n", toCommentText(text));
  }

  void declare(const std::string &text) {
    result.declarations += text;
    prototypes += text;
  }

  std::string addFunction(const char *returned, const std::string &name, const std::string &parameters,
                          const std::string &body) {
    const std::string &identifier = result.functions.emplace_back(claim(name));
    const std::string head = fmt::format("{}{}({})", returned, identifier, parameters);
    declare(head + ";\n");
    result.definitions += fmt::format("{} {{ {} }}\n", head, body);
    return identifier;
  }

  /// A function that takes the program first, as does `callee`.
  void addMethod(const std::string &name, Strings parameters, const char *callee, const Strings &arguments) {
    parameters.insert(parameters.begin(), programType + " *program");
    const std::string call =
        fmt::format("{}((MoteProgram *)program, {})", callee, fmt::join(arguments, ", "));
    addFunction("MoteStatus ", name, llvm::join(parameters, ", "), fmt::format("return {};", call));
  }

  /// Gives the name of the function behind `create`.
  std::string addLifeCycle() {
    addHeading(
        fmt::format("Call {}, at the end of this file, which passes the signature of this header.", create));
    const std::string createChecked = addFunction(
        "MoteStatus ", "create_checked",
        fmt::format("const char *signature, const MoteOptions *options, {} **program", programType),
        "return moteCreate(&code, signature, options, (MoteProgram **)program);");
    addFunction("void ", "destroy", programType + " *program", "moteDestroy((MoteProgram *)program);");
    addHeading("The message of the last failure on this thread, with its place in the source if it has one.");
    addFunction("const char *", "last_error", "void", "return moteLastError();");
    addHeading("All state. Saving is atomic, and a file that cannot be loaded changes nothing.");
    addMethod("save_checkpoint", {"const char *path"}, "moteSaveCheckpoint", {"path"});
    addMethod("load_checkpoint", {"const char *path"}, "moteLoadCheckpoint", {"path"});
    addHeading("Unless this is set, a state that holds NaN is not saved.");
    addMethod("allow_nan", {"bool allowed"}, "moteAllowNan", {"allowed"});
    return createChecked;
  }

  void addKernel(const abi::Kernel &kernel) {
    NameScope locals;
    Strings parameters, arguments, results;
    const auto add = [&](Strings &arrays, const Parameter &parameter) {
      parameters.push_back(parameter.declaration);
      arrays.push_back(parameter.asArray);
    };
    // The prefix keeps arguments apart from keywords, and from any macro of the host's, such as `I` or
    // `unix`.
    for (const abi::Value &value : kernel.arguments)
      add(arguments, {value, locals.claim("arg_" + value.name), Parameter::Direction::In});
    for (const auto &[position, value] : llvm::enumerate(kernel.results))
      add(results, {value, fmt::format("result{}", position), Parameter::Direction::Out});
    addHeading(fmt::format(
        "kernel {}({}){}{}", kernel.name, llvm::join(llvm::map_range(kernel.arguments, describe), ", "),
        results.empty() ? "" : " -> ", llvm::join(llvm::map_range(kernel.results, typeInMote), ", ")));
    addMethod(kernel.name, parameters, "moteCall",
              {toStringLiteral(kernel.name), listOf("MoteInput", arguments), listOf("MoteOutput", results)});
  }

  void addSet(const abi::Set &set) {
    addHeading(fmt::format("particles {}, in the order of their ids", set.name));
    addCount(set.name);
    addIndices(set.name, "ids", set.record.idType());
    addEmit(set);
    addFields(set.name, set.record, /*isSparse=*/false);
  }

  void addEmit(const abi::Set &set) {
    NameScope members;
    Strings arrays;
    const std::string batch = claim(set.name + "_batch");
    addHeading("New particles. A field that is left zero gets its default.");
    declare(fmt::format("typedef struct {} {{\n  size_t count;\n", batch));
    for (const abi::Field &field : set.record.fields) {
      // Only a `.grad` or a `.tangent` has a dot in its name, and those start at zero.
      if (field.hidden || llvm::is_contained(field.name, '.'))
        continue;
      const std::string values = members.claim(field.name + "_values"),
                        length = members.claim(field.name + "_length");
      declare(fmt::format("  const {} *{};\n  size_t {};\n", spell(field.type).inC, values, length));
      arrays.push_back(array(valueOf(field), "batch." + values, "batch." + length));
    }
    declare(fmt::format("}} {};\n", batch));
    const abi::Scalar idType = set.record.idType();
    addMethod(set.name + "_emit", {batch + " batch", fmt::format("{} *first_id", spell(idType).inC)},
              idType == abi::Scalar::I64 ? "moteEmit64" : "moteEmit",
              {toStringLiteral(set.name), "batch.count", listOf("MoteInput", arrays), "first_id"});
  }

  void addGrid(const abi::Grid &grid) {
    const bool isSparse = !grid.levelSides.empty();
    const size_t rank = grid.origin.size();
    addHeading(fmt::format("grid {}: its {}cells in {}-D, last axis fastest", grid.name,
                           isSparse ? "active " : "", rank));
    addCount(grid.name);
    if (!grid.shape.empty())
      addMethod(grid.name + "_bounds",
                {fmt::format("int64_t origin[{}]", rank), fmt::format("int64_t shape[{}]", rank)},
                "moteBounds", {toStringLiteral(grid.name), "origin", "shape", std::to_string(rank)});
    if (isSparse)
      addIndices(grid.name, "indices", abi::Scalar::I32);
    addFields(grid.name, grid.record, isSparse);
  }

  void addCount(const std::string &owner) {
    addMethod(owner + "_count", {"size_t *count"}, "moteCount", {toStringLiteral(owner), "count"});
  }

  void addIndices(const std::string &owner, const std::string &noun, abi::Scalar type) {
    addMethod(owner + "_" + noun, {fmt::format("{} *{}", spell(type).inC, noun), "size_t length"},
              type == abi::Scalar::I64 ? "moteReadIndices64" : "moteReadIndices",
              {toStringLiteral(owner), noun, "length"});
  }

  void addFields(const std::string &owner, const abi::Record &record, bool isSparse) {
    const std::string literal = toStringLiteral(owner);
    for (const abi::Value &field : visibleFields(record)) {
      const std::string values = fmt::format("{} *values, size_t length", spell(field.type).inC),
                        data = array(field, "values", "length"), write = owner + "_write_" + field.name;
      addHeading(fmt::format("{}.{}", owner, describe(field)));
      addMethod(owner + "_read_" + field.name, {values}, "moteRead", {literal, "(MoteOutput)" + data});
      if (isSparse)
        addMethod(write, {"const int32_t *indices", "size_t indices_length", "const " + values},
                  "moteWriteCells", {literal, "indices", "indices_length", "(MoteInput)" + data});
      else
        addMethod(write, {"const " + values}, "moteWrite", {literal, "(MoteInput)" + data});
    }
  }

  void addGlobal(const abi::Value &global) {
    const Parameter out(global, "value", Parameter::Direction::Out),
        in(global, "value", Parameter::Direction::In);
    addHeading("var " + describe(global));
    addMethod("read_" + global.name, {out.declaration}, "moteRead", {"NULL", "(MoteOutput)" + out.asArray});
    addMethod("write_" + global.name, {in.declaration}, "moteWrite", {"NULL", "(MoteInput)" + in.asArray});
  }

  void addTable(const abi::Table &table) {
    const std::string literal = toStringLiteral(table.name), name = "table_" + table.name;
    addHeading(fmt::format("The rows that `record` has added to {}", table.name));
    addMethod(name + "_count", {"size_t *count"}, "moteCountRows", {literal, "count"});
    for (const abi::Value &column : table.columns) {
      addHeading(describe(column));
      addMethod(name + "_read_" + column.name,
                {fmt::format("{} *values, size_t length", spell(column.type).inC)}, "moteReadColumn",
                {literal, "(MoteOutput)" + array(column, "values", "length")});
    }
  }

  const std::string prefix;
  NameScope names;
  const std::string programType, create;
  Interface result;
  /// The declarations without their comments.
  std::string prototypes;
};

} // namespace

Interface makeInterface(const abi::Description &description, const std::string &prefix) {
  return InterfaceWriter(prefix).write(description);
}

} // namespace mote::aot

// The module `_mote`, which python/_mote/__init__.pyi describes.
#include "compiler/tools/mote/CommandLine.h"
#include "python/native/Program.h"
#include "runtime/io/Picture.h"
#include "runtime/io/formats/Formats.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <csignal>

namespace mote::python {
namespace {

namespace nb = nanobind;
using Path = std::filesystem::path;
using runtime::Snapshot;

template <class T>
using Flat = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Fields = std::map<std::string, Flat<uint8_t>>;

enum class Kind : uint8_t { Set, Grid, Globals };
enum class Write : uint8_t { Store, Replace, Emit };

int runCommand() {
  // Python handles the first of these and ignores the second. A shell may have had SIGINT ignored.
  if (std::signal(SIGINT, SIG_DFL) == SIG_IGN)
    std::signal(SIGINT, SIG_IGN);
  std::signal(SIGPIPE, SIG_DFL);
  const auto words = nb::cast<std::vector<Path>>(nb::module_::import_("sys").attr("argv"));
  std::vector<const char *> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), &Path::c_str);
  return tool::runCommandLine(int(words.size()), argv.data());
}

void compile(Program *self, const Path &path, std::optional<std::string> text,
             const std::vector<Path> &definitions, bool gpu, bool emulated, int threads, uint64_t seed,
             std::optional<unsigned> realBits, bool strictMath, bool checkFinite, bool allowNan,
             bool useCache) {
  new (self) Program({.compile = {.path = path,
                                  .text = std::move(text),
                                  .definitions = {definitions.begin(), definitions.end()},
                                  .realBits = realBits,
                                  .strictMath = strictMath,
                                  .checkFinite = checkFinite,
                                  .gpu = gpu ? std::optional(GpuTarget{.emulated = emulated}) : std::nullopt,
                                  .useCache = useCache},
                      .threads = threads,
                      .seed = seed,
                      .allowNan = allowNan});
}

io::Source sourceOf(const Program &self, Kind kind, int index) {
  if (kind == Kind::Globals)
    return {.record = &self.description().globals};
  return (kind == Kind::Set ? io::sourceOfSet : io::sourceOfGrid)(self.description(), index);
}

Snapshot take(runtime::Program &program, Kind kind, int index, std::span<const std::string> fields = {}) {
  return kind == Kind::Set    ? program.readSet(index, fields)
         : kind == Kind::Grid ? program.readGrid(index, fields)
                              : program.readGlobals();
}

int32_t put(runtime::Program &program, Kind kind, int index, Write how, const Snapshot &values) {
  if (how == Write::Emit)
    return program.emit(index, values);
  if (kind == Kind::Set)
    how == Write::Replace ? program.replaceSet(index, values) : program.writeSet(index, values);
  else if (kind == Kind::Grid)
    how == Write::Replace ? program.replaceGrid(index, values) : program.writeGrid(index, values);
  else
    program.writeGlobals(values);
  return 0;
}

/// A NumPy array of bytes that takes over the vector's memory.
template <class T>
nb::object adopt(std::vector<T> &values) {
  auto *owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void *vector) noexcept { delete static_cast<std::vector<T> *>(vector); });
  return nb::ndarray<nb::numpy, uint8_t>(owned->data(), {owned->size() * sizeof(T)}, owner).cast();
}

nb::tuple read(Program &self, Kind kind, int index, const std::vector<std::string> &names) {
  Snapshot snapshot = self.use([&](runtime::Program &program) { return take(program, kind, index, names); });
  const nb::dict fields;
  for (runtime::FieldData &data : snapshot.fields)
    fields[decode(data.field.name)] = adopt(data.bytes);
  return nb::make_tuple(adopt(snapshot.indices), fields);
}

int32_t write(Program &self, Kind kind, int index, Write how, int64_t count, const Flat<int32_t> &indices,
              const Fields &fields) {
  return self.use([&](runtime::Program &program) {
    Snapshot values{count, {indices.data(), indices.data() + indices.size()}};
    for (const abi::Field &field : sourceOf(self, kind, index).record->fields)
      if (const auto given = fields.find(field.name); given != fields.end() && !field.hidden) {
        const auto bytes = std::as_bytes(std::span(given->second.data(), given->second.size()));
        values.fields.push_back({field, {bytes.begin(), bytes.end()}});
      }
    return put(program, kind, index, how, values);
  });
}

void translate(const std::exception_ptr &exception, void *module) {
  const auto raise = [&](const char *type, const std::exception &error, const nb::list &trace) {
    PyErr_SetObject(nb::handle(static_cast<PyObject *>(module)).attr(type).ptr(),
                    nb::make_tuple(decode(error.what()), trace).ptr());
  };
  try {
    std::rethrow_exception(exception);
  } catch (const CompileError &error) {
    raise("CompileFailure", error, {});
  } catch (const runtime::RunError &error) {
    nb::list trace;
    for (const abi::Place &place : error.trace)
      trace.append(nb::make_tuple(decode(place.file), place.line, place.column));
    raise("RunFailure", error, trace);
  } catch (const std::runtime_error &error) {
    raise("Failure", error, {});
  } catch (const std::invalid_argument &error) {
    PyErr_SetObject(PyExc_ValueError, decode(error.what()).ptr());
  }
}

void define(nb::module_ &module) {
  // A daemon thread may still hold a program when Python exits.
  nb::set_leak_warnings(false);
  const auto addException = [&](const std::string &name, nb::handle base) {
    module.attr(name.c_str()) = nb::steal(PyErr_NewException(("_mote." + name).c_str(), base.ptr(), nullptr));
  };
  addException("Failure", PyExc_Exception);
  addException("CompileFailure", nb::getattr(module, "Failure"));
  addException("RunFailure", nb::getattr(module, "Failure"));
  nb::register_exception_translator(translate, module.ptr());

  module.def("main", runCommand);
  nb::enum_<Kind>(module, "Kind")
      .value("SET", Kind::Set)
      .value("GRID", Kind::Grid)
      .value("GLOBALS", Kind::Globals);
  nb::enum_<Write>(module, "Write")
      .value("STORE", Write::Store)
      .value("REPLACE", Write::Replace)
      .value("EMIT", Write::Emit);

  using namespace nb::literals;
  nb::class_<Program>(module, "Program")
      .def("__init__", compile, "path"_a, "text"_a.none(), "definitions"_a, "gpu"_a, "emulated"_a,
           "threads"_a, "seed"_a, "real_bits"_a.none(), "strict_math"_a, "check_finite"_a, "allow_nan"_a,
           "cache"_a)
      .def("describe", [](const Program &self) { return abi::toJson(self.description()); })
      .def("set_exiting", [](Program &self, bool exiting) { self.exiting = exiting; })
      .def("call", &Program::call)
      .def("read", read)
      .def("write", write)
      .def("count",
           [](Program &self, int set) {
             return self.use([&](runtime::Program &program) { return program.particleCount(set); });
           })
      .def("save",
           [](Program &self, Kind kind, int index, const Path &path) {
             self.use([&](runtime::Program &program) {
               io::save(path, sourceOf(self, kind, index), take(program, kind, index));
             });
           })
      .def("load",
           [](Program &self, Kind kind, int index, const Path &path, const abi::ColumnNames &names) {
             self.use([&](runtime::Program &program) {
               put(program, kind, index, Write::Replace, io::load(path, sourceOf(self, kind, index), names));
             });
           })
      .def("save_checkpoint",
           [](Program &self, const Path &path) {
             self.use([&](runtime::Program &program) { program.saveCheckpoint(path); });
           })
      .def("load_checkpoint",
           [](Program &self, const Path &path) {
             self.use([&](runtime::Program &program) { program.loadCheckpoint(path); });
           })
      .def("picture", [](Program &self, const Path &path, const std::string &color) {
        self.use([&](runtime::Program &program) { io::savePicture(path, program, color); });
      });
}

} // namespace
} // namespace mote::python

NB_MODULE(_mote, module) { mote::python::define(module); }

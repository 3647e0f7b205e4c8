// The module `_mote`, which python/_mote/__init__.pyi describes.
#include "python/native/GuardedSession.h"
#include "runtime/output/Picture.h"
#include "tools/mote/CommandLine.h"
#include "tools/session/Launch.h"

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

using Kind = abi::OwnerId::Kind;
enum class Write : uint8_t { Store, Replace, Emit };

struct SavedState {
  std::shared_ptr<runtime::Program::SavedState> contents;
};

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

void compile(GuardedSession *self, const Path &path, std::optional<std::string> text,
             const std::vector<Path> &definitions, const std::string &target, const std::string &device,
             const std::string &cpu, int threads, uint64_t seed, std::optional<unsigned> realBits,
             bool strictMath, bool checkFinite, bool allowNan, bool useCache) {
  std::optional<GpuTarget> gpu;
  for (const auto &[name, api] : kGpuTargetNames)
    if (target == name)
      gpu.emplace(api);
  new (self) GuardedSession({.compile = {.path = path,
                                         .text = std::move(text),
                                         .definitions = {definitions.begin(), definitions.end()},
                                         .realBits = realBits,
                                         .strictMath = strictMath,
                                         .checkFinite = checkFinite,
                                         .cpu = cpu,
                                         .gpu = gpu,
                                         .useCache = useCache},
                             .device = device,
                             .threads = threads,
                             .seed = seed,
                             .allowNan = allowNan});
}

/// A NumPy array of bytes that takes over the vector's memory.
template <class T>
nb::object adopt(std::vector<T> &values) {
  auto *owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void *vector) noexcept { delete static_cast<std::vector<T> *>(vector); });
  return nb::ndarray<nb::numpy, uint8_t>(owned->data(), {owned->size() * sizeof(T)}, owner).cast();
}

nb::tuple read(GuardedSession &self, abi::OwnerId owner, const std::vector<std::string> &names) {
  Snapshot snapshot = self.use([&](runtime::Program &program) { return program.read(owner, names); });
  const nb::dict fields;
  for (runtime::FieldData &data : snapshot.fields)
    fields[decode(data.field.name)] = adopt(data.bytes);
  return nb::make_tuple(adopt(snapshot.indices), fields);
}

nb::tuple readTable(GuardedSession &self, size_t table) {
  Snapshot rows = self.use([&](runtime::Program &program) { return program.tables()[table]; });
  nb::list columns;
  for (runtime::FieldData &data : rows.fields)
    columns.append(adopt(data.bytes));
  return nb::make_tuple(rows.count, columns);
}

nb::tuple extent(GuardedSession &self, abi::OwnerId grid) {
  const abi::OwnerView now = self.use([&](runtime::Program &program) { return program.view(grid); });
  std::vector<double> spacing(now.grid->origin.size());
  for (size_t axis = 0; axis < spacing.size(); ++axis)
    spacing[axis] = now.grid->spacingAlong(axis);
  return nb::make_tuple(now.grid->origin, now.grid->shape, spacing);
}

nb::bytes picture(GuardedSession &self, const std::string &color, const std::string &up,
                  const std::string &slice, int width, int height, double azimuth, double elevation,
                  double zoom, const std::vector<double> &range) {
  const io::FilmOptions film{color, io::parseAxis(up),
                             slice.empty() ? std::nullopt : std::optional(io::parseSlice(slice))};
  const io::View view{
      width,   height,
      azimuth, elevation,
      zoom,    range.empty() ? std::nullopt : std::optional(io::Range{range.front(), range.back()})};
  const std::vector<std::byte> png = self.use(
      [&](runtime::Program &program) { return io::encodePng(io::drawPicture(program, film, view)); });
  return nb::bytes(png.data(), png.size());
}

abi::Id write(GuardedSession &self, abi::OwnerId owner, Write how, int64_t count,
              const Flat<int32_t> &indices, const Fields &fields) {
  return self.use([&](runtime::Program &program) {
    Snapshot values{count, {indices.data(), indices.data() + indices.size()}};
    for (const abi::Field &field : self.description().view(owner).record->fields)
      if (const auto given = fields.find(field.name); given != fields.end() && !field.hidden) {
        const auto bytes = std::as_bytes(std::span(given->second.data(), given->second.size()));
        values.fields.push_back({field, {bytes.begin(), bytes.end()}});
      }
    if (how == Write::Emit)
      return program.emit(owner, values);
    how == Write::Replace ? program.replace(owner, values) : program.write(owner, values);
    return abi::Id{0};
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
  module.def("is_first_rank", tool::isFirstLaunched);
  module.def("leave_ranks", tool::leaveRanks);
  nb::enum_<Kind>(module, "Kind")
      .value("SET", Kind::Set)
      .value("GRID", Kind::Grid)
      .value("GLOBALS", Kind::Globals);
  nb::class_<abi::OwnerId>(module, "Owner").def(nb::init<Kind, int>());
  nb::enum_<Write>(module, "Write")
      .value("STORE", Write::Store)
      .value("REPLACE", Write::Replace)
      .value("EMIT", Write::Emit);
  const nb::class_<SavedState> savedState(module, "SavedState");
  nb::class_<DerivedKernel>(module, "DerivedKernel")
      .def_ro("name", &DerivedKernel::name)
      .def_ro("primal", &DerivedKernel::primal)
      .def_ro("is_gradient", &DerivedKernel::isGradient)
      .def_ro("wrt", &DerivedKernel::wrt)
      .def_ro("of", &DerivedKernel::of);

  using namespace nb::literals;
  nb::class_<GuardedSession>(module, "Program")
      .def("__init__", compile, "path"_a, "text"_a.none(), "definitions"_a, "target"_a, "device"_a, "cpu"_a,
           "threads"_a, "seed"_a, "real_bits"_a.none(), "strict_math"_a, "check_finite"_a, "allow_nan"_a,
           "cache"_a)
      .def("describe", [](const GuardedSession &self) { return abi::toJson(self.description()); })
      .def("derived_kernels", &GuardedSession::derivedKernels, nb::rv_policy::copy)
      .def("set_exiting", [](GuardedSession &self, bool exiting) { self.exiting = exiting; })
      .def("call", &GuardedSession::call)
      .def("read", read)
      .def("indices",
           [](GuardedSession &self, abi::OwnerId owner) {
             std::vector<int64_t> indices =
                 self.use([&](runtime::Program &program) { return program.indices(owner); });
             return adopt(indices);
           })
      .def("write", write)
      .def("count",
           [](GuardedSession &self, abi::OwnerId owner) {
             return self.use([&](runtime::Program &program) { return program.count(owner); });
           })
      .def("save",
           [](GuardedSession &self, abi::OwnerId owner, const Path &path) {
             self.use([&](runtime::Program &program) { program.save(owner, path); });
           })
      .def("load",
           [](GuardedSession &self, abi::OwnerId owner, const Path &path, const abi::ColumnNames &names) {
             self.use([&](runtime::Program &program) { program.load(owner, path, names); });
           })
      .def("save_checkpoint",
           [](GuardedSession &self, const Path &path) {
             self.use([&](runtime::Program &program) { program.saveCheckpoint(path); });
           })
      .def("load_checkpoint",
           [](GuardedSession &self, const Path &path) {
             self.use([&](runtime::Program &program) { program.loadCheckpoint(path); });
           })
      .def("save_state",
           [](GuardedSession &self) {
             return SavedState{self.use([](runtime::Program &program) { return program.saveState(); })};
           })
      .def("restore_state",
           [](GuardedSession &self, const SavedState &saved) {
             self.use([&](runtime::Program &program) { program.restoreState(*saved.contents); });
           })
      .def("picture", picture)
      .def_static("save_picture",
                  [](const nb::bytes &png, const Path &path) {
                    tool::launchedRanks().onFirst([&] {
                      io::writeAtomically(path, [&](io::File &file) {
                        file.write(std::string_view(png.c_str(), png.size()));
                      });
                    });
                  })
      .def("table", readTable)
      .def("is_stopped",
           [](GuardedSession &self) {
             return self.use([](runtime::Program &program) { return program.isStopped(); });
           })
      .def("extent", extent);
}

} // namespace
} // namespace mote::python

NB_MODULE(_mote, module) { mote::python::define(module); }

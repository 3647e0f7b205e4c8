// The border between C and the runtime, where exceptions become a status and a message.
#include "runtime/capi/Runtime.h"

#include "runtime/capi/Compatibility.h"
#include "runtime/capi/HostedProgram.h"

#include <fmt/format.h>

#include <atomic>

using namespace mote;
using capi::HostedProgram;

struct MoteProgram {
  HostedProgram hosted;
  std::atomic<bool> isBusy = false;
};

namespace {

constexpr const char *kOutOfMemory = "out of memory";

thread_local std::string lastMessage;
thread_local const char *lastError = "";

MoteStatus fail(MoteStatus status, const char *message, const abi::Trace &trace = {}) noexcept {
  try {
    std::string text = trace.empty() ? message : "";
    for (const abi::Place &place : trace)
      text += fmt::format("{}{}:{}:{}: {}", text.empty() ? "" : "\n", place.file, place.line, place.column,
                          text.empty() ? message : "called from here");
    lastMessage = std::move(text);
    lastError = lastMessage.c_str();
  } catch (const std::bad_alloc &) {
    lastError = kOutOfMemory;
  }
  return status;
}

template <class Work>
MoteStatus guard(Work work) noexcept {
  try {
    work();
    return MOTE_OK;
  } catch (const runtime::RunError &error) {
    return fail(MOTE_RUN_ERROR, error.what(), error.trace);
  } catch (const std::invalid_argument &error) {
    return fail(MOTE_INVALID_ARGUMENT, error.what());
  } catch (const capi::Incompatible &error) {
    return fail(MOTE_INCOMPATIBLE, error.what());
  } catch (const std::bad_alloc &) {
    return fail(MOTE_OUT_OF_MEMORY, kOutOfMemory);
  } catch (const std::exception &error) {
    return fail(MOTE_SYSTEM_ERROR, error.what());
  } catch (...) {
    return fail(MOTE_SYSTEM_ERROR, "the print callback threw an exception");
  }
}

template <class Work>
MoteStatus use(MoteProgram *program, Work work) noexcept {
  if (!program)
    return fail(MOTE_INVALID_ARGUMENT, "the program is null");
  if (program->isBusy.exchange(true))
    return fail(
        MOTE_INVALID_ARGUMENT,
        "the program is in a call already; neither its print callback nor another thread may use it now");
  const MoteStatus status = guard([&] { work(program->hosted); });
  program->isBusy = false;
  return status;
}

template <class T>
T *notNull(T *pointer, const char *what) {
  if (!pointer)
    throw std::invalid_argument(fmt::format("{} is null", what));
  return pointer;
}

template <class T>
std::span<const T> listOf(const T *items, size_t count, const char *what) {
  return {count > 0 ? notNull(items, what) : items, count};
}

} // namespace

const char *moteAbi() { return capi::runtimeAbi(); }
const char *moteLastError() { return lastError; }

MoteStatus moteCreate(const MoteCode *code, const char *signature, const MoteOptions *options,
                      MoteProgram **program) {
  return guard([&] {
    *notNull(program, "the place for the program") = nullptr;
    capi::checkCompatibility(*notNull(code, "the code"), signature);
    *program = new MoteProgram{HostedProgram(*code, options ? *options : MoteOptions{})};
  });
}

void moteDestroy(MoteProgram *program) { delete program; }

MoteStatus moteCall(MoteProgram *program, const char *kernel, const MoteInput *arguments,
                    size_t argumentCount, const MoteOutput *results, size_t resultCount) {
  return use(program, [&](HostedProgram &hosted) {
    hosted.call(notNull(kernel, "the kernel's name"),
                listOf(arguments, argumentCount, "the list of arguments"),
                listOf(results, resultCount, "the list of results"));
  });
}

MoteStatus moteCount(MoteProgram *program, const char *owner, size_t *count) {
  return use(program, [&](HostedProgram &hosted) {
    *notNull(count, "the place for the count") = hosted.count(owner);
  });
}

MoteStatus moteBounds(MoteProgram *program, const char *grid, int64_t *origin, int64_t *shape,
                      size_t length) {
  return use(program, [&](HostedProgram &hosted) { hosted.readBounds(grid, origin, shape, length); });
}

MoteStatus moteReadIndices(MoteProgram *program, const char *owner, int32_t *indices, size_t length) {
  return use(program, [&](HostedProgram &hosted) { hosted.readIndices(owner, indices, length); });
}

MoteStatus moteRead(MoteProgram *program, const char *owner, MoteOutput field) {
  return use(program, [&](HostedProgram &hosted) { hosted.read(owner, field); });
}

MoteStatus moteWrite(MoteProgram *program, const char *owner, MoteInput field) {
  return use(program, [&](HostedProgram &hosted) { hosted.write(owner, field); });
}

MoteStatus moteWriteCells(MoteProgram *program, const char *grid, const int32_t *indices,
                          size_t indicesLength, MoteInput field) {
  return use(program, [&](HostedProgram &hosted) { hosted.writeCells(grid, indices, indicesLength, field); });
}

MoteStatus moteEmit(MoteProgram *program, const char *set, size_t count, const MoteInput *fields,
                    size_t fieldCount, int32_t *firstId) {
  return use(program, [&](HostedProgram &hosted) {
    hosted.emit(set, count, listOf(fields, fieldCount, "the list of fields"), firstId);
  });
}

MoteStatus moteReadIndices64(MoteProgram *program, const char *owner, int64_t *indices, size_t length) {
  return use(program, [&](HostedProgram &hosted) { hosted.readIndices(owner, indices, length); });
}

MoteStatus moteEmit64(MoteProgram *program, const char *set, size_t count, const MoteInput *fields,
                      size_t fieldCount, int64_t *firstId) {
  return use(program, [&](HostedProgram &hosted) {
    hosted.emit(set, count, listOf(fields, fieldCount, "the list of fields"), firstId);
  });
}

MoteStatus moteCountRows(MoteProgram *program, const char *table, size_t *count) {
  return use(program, [&](HostedProgram &hosted) {
    *notNull(count, "the place for the count") = hosted.rowsOf(notNull(table, "the table's name")).count;
  });
}

MoteStatus moteReadColumn(MoteProgram *program, const char *table, MoteOutput column) {
  return use(program,
             [&](HostedProgram &hosted) { hosted.readColumn(notNull(table, "the table's name"), column); });
}

MoteStatus moteIsStopped(MoteProgram *program, bool *stopped) {
  return use(program, [&](HostedProgram &hosted) {
    *notNull(stopped, "the place for the answer") = hosted.isStopped();
  });
}

MoteStatus moteAllowNan(MoteProgram *program, bool allowed) {
  return use(program, [&](HostedProgram &hosted) { hosted.allowNan(allowed); });
}

MoteStatus moteSaveCheckpoint(MoteProgram *program, const char *path) {
  return use(program, [&](HostedProgram &hosted) { hosted.saveCheckpoint(notNull(path, "the path")); });
}

MoteStatus moteLoadCheckpoint(MoteProgram *program, const char *path) {
  return use(program, [&](HostedProgram &hosted) { hosted.loadCheckpoint(notNull(path, "the path")); });
}

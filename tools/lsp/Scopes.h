// Finds declarations from the syntax alone. The checker never sees a generic `fn` that nothing calls, the
// dead side of a constant `if`, or what follows an error in a statement.
#pragma once

#include "compiler/frontend/syntax/Ast.h"

#include "llvm/ADT/STLFunctionalExtras.h"

namespace mote::lsp {

using NameVisitor = llvm::function_ref<void(frontend::Location use, frontend::Location declaration)>;

/// Visits each plain name that the file itself declares. Members need types, and are left out.
void resolveNames(const frontend::ast::File &file, NameVisitor visit);

} // namespace mote::lsp

#include "tools/lsp/Scopes.h"

#include "llvm/ADT/ScopedHashTable.h"

namespace mote::lsp {
namespace {

using namespace frontend;

class Resolver {
public:
  explicit Resolver(NameVisitor visit) : visit(visit) {}

  void resolve(const ast::File &file) {
    const Names::ScopeTy topLevel(names);
    for (const ast::Declaration &declaration : llvm::reverse(file.declarations))
      names.insert(declaration.name, declaration.where);
    for (const ast::Declaration &declaration : file.declarations)
      resolve(declaration);
  }

private:
  using Names = llvm::ScopedHashTable<llvm::StringRef, Location>;

  void resolve(const ast::Declaration &declaration) {
    using enum ast::Declaration::Kind;
    const Names::ScopeTy parameters(names);
    for (const ast::Expression &option : declaration.options)
      resolve(&option);
    for (const ast::Member &member : declaration.members) {
      resolve(member.type.get());
      resolve(member.value.get());
      if (declaration.kind == Function || declaration.kind == Kernel)
        declare(member.name);
    }
    resolve(declaration.type.get());
    if (declaration.kind != Import)
      resolve(declaration.value.get());
    resolve(declaration.body);
  }

  void resolve(const ast::Block &block, llvm::ArrayRef<Token> loopNames = {}) {
    const Names::ScopeTy locals(names);
    declare(loopNames);
    for (const ast::Statement &statement : block) {
      for (const ast::OptionalExpression *part : {&statement.type, &statement.target, &statement.value})
        resolve(part->get());
      if (statement.kind == ast::Statement::Kind::For) {
        resolve(statement.body, statement.names);
        continue;
      }
      resolve(statement.body);
      resolve(statement.otherwise);
      declare(statement.names);
    }
  }

  void resolve(const ast::Expression *expression) {
    if (!expression)
      return;
    if (expression->kind == ast::Expression::Kind::Name && names.count(expression->token.text()))
      visit(expression->token.where, names.lookup(expression->token.text()));
    for (const ast::Expression &operand : expression->operands)
      resolve(&operand);
  }

  void declare(llvm::ArrayRef<Token> declared) {
    for (const Token &name : declared)
      names.insert(name.text(), name.where);
  }

  NameVisitor visit;
  Names names;
};

} // namespace

void resolveNames(const frontend::ast::File &file, NameVisitor visit) { Resolver(visit).resolve(file); }

} // namespace mote::lsp

#include "compiler/frontend/syntax/Ast.h"

#include "llvm/ADT/Twine.h"

namespace mote::frontend::ast {
namespace {

llvm::StringRef spell(TokenKind kind) { return describe(kind).trim('`'); }

class Printer {
public:
  explicit Printer(llvm::raw_ostream &out) : out(out) {}

  void print(const Declaration &declaration) {
    static constexpr const char *kHeads[] = {"param", "const",  "var", "type",   "enum", "particles",
                                             "grid",  "kernel", "fn",  "import", "let"};
    out << '(' << kHeads[size_t(declaration.kind)] << ' ' << declaration.name;
    print(" : ", declaration.type);
    print(" ", declaration.value);
    print(declaration.options);
    for (const Member &member : declaration.members) {
      out << "\n  (" << member.name.text();
      print(" : ", member.type);
      print(" ", member.value);
      out << ')';
    }
    print(declaration.body, 1);
    out << ")\n";
  }

private:
  void print(const Block &block, unsigned level) {
    for (const Statement &statement : block)
      print(statement, level);
  }

  void print(const Statement &statement, unsigned level) {
    static constexpr const char *kHeads[] = {"let",   "var", "const", "",         "evaluate", "if",
                                             "while", "for", "break", "continue", "return"};
    (out << '\n').indent(2 * level) << '(' << (statement.markedParallel ? "parallel " : "")
                                    << (statement.markedUnique ? "unique " : "");
    out << (statement.target ? spell(statement.assignment) : kHeads[size_t(statement.kind)]);
    for (const Token &name : statement.names)
      out << ' ' << name.text();
    print(" : ", statement.type);
    print(" ", statement.target);
    print(" ", statement.value);
    print(statement.body, level + 1);
    if (!statement.otherwise.empty()) {
      (out << '\n').indent(2 * level + 1) << "else";
      print(statement.otherwise, level + 1);
    }
    out << ')';
  }

  void print(llvm::StringRef prefix, const OptionalExpression &expression) {
    if (expression) {
      out << prefix;
      print(*expression);
    }
  }

  void print(const std::vector<Expression> &expressions) {
    for (const Expression &expression : expressions) {
      out << ' ';
      print(expression);
    }
  }

  void print(const Expression &expression) {
    using enum Expression::Kind;
    const auto list = [&](const llvm::Twine &head) {
      out << '(' << head;
      print(expression.operands);
      out << ')';
    };
    const auto *text = std::get_if<std::string>(&expression.literal);
    switch (expression.kind) {
    case Literal:
    case Name:
      if (text)
        (out << '"').write_escaped(*text) << '"';
      else
        out << expression.token.text();
      return;
    case FormatString:
      return list("format");
    case Interpolation:
      return list("{:" + *text + "}");
    case Member:
      return list("." + expression.token.text());
    case Named:
      return list(expression.token.text() + "=");
    case Index:
      return list("index");
    case Call:
      return list("call");
    case Comparison:
      return list("compare");
    case List:
      return list("list");
    case Tuple:
      return list("tuple");
    case Unary:
    case Binary:
    case Link:
    case Conditional:
    case Range:
    case Slice:
      return list(expression.token.text());
    }
  }

  llvm::raw_ostream &out;
};

} // namespace

void print(const File &file, llvm::raw_ostream &out) {
  for (const Declaration &declaration : file.declarations)
    Printer(out).print(declaration);
}

} // namespace mote::frontend::ast

add_library(MoteSyntax STATIC AstPrinter.cpp Lexer.cpp Literals.cpp ParseDeclarations.cpp ParseExpressions.cpp
            ParseStatements.cpp Parser.cpp)
target_link_libraries(MoteSyntax PUBLIC MoteSupport)

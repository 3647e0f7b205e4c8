add_test(NAME layers COMMAND pytest -q ${CMAKE_CURRENT_SOURCE_DIR})

add_test(NAME docs COMMAND ${CMAKE_COMMAND} -E chdir ${MOTE_WHEEL_ENVIRONMENT}
                           ${MOTE_WHEEL_ENVIRONMENT}/bin/python -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(docs PROPERTIES FIXTURES_REQUIRED wheel)

# graphspec_discover_specs(<path>... [RUNNER <target or file>] [EXTRA_ARGS <argument>...]
#                          [TEST_PREFIX <text>] [PROPERTIES <name> <value>...])
#
# Adds a test for each spec and backend-test folder that `graphspec test <path>...` would find. Paths start from
# the current source folder, where the tests run, and each test is named by its path from there.
function(graphspec_discover_specs)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "RUNNER;TEST_PREFIX" "EXTRA_ARGS;PROPERTIES")
  if(NOT DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "graphspec_discover_specs needs a spec or a folder of specs")
  endif()
  if(NOT DEFINED arg_RUNNER)
    set(arg_RUNNER graphspec::graphspec)
  endif()

  set(specs "")
  foreach(path IN LISTS arg_UNPARSED_ARGUMENTS)
    get_filename_component(path "${path}" ABSOLUTE)
    _graphspec_find_specs("${path}" found)
    if(found STREQUAL "")
      message(FATAL_ERROR "graphspec_discover_specs: there is no spec or backend-test folder in ${path}")
    endif()
    list(APPEND specs ${found})
  endforeach()
  list(REMOVE_DUPLICATES specs)

  foreach(spec IN LISTS specs)
    file(RELATIVE_PATH spec "${CMAKE_CURRENT_SOURCE_DIR}" "${spec}")
    # CTest is what runs specs side by side.
    add_test(NAME "${arg_TEST_PREFIX}${spec}" COMMAND "${arg_RUNNER}" test -j 1 ${arg_EXTRA_ARGS} "${spec}")
    set_tests_properties("${arg_TEST_PREFIX}${spec}"
      PROPERTIES WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" ${arg_PROPERTIES})
  endforeach()
endfunction()

function(_graphspec_find_specs path result)
  set(found "")
  if(IS_DIRECTORY "${path}")
    string(REGEX REPLACE "[][*?]" "[\\0]" literal "${path}")
    file(GLOB_RECURSE found FOLLOW_SYMLINKS RELATIVE "${path}" CONFIGURE_DEPENDS "${literal}/*.toml" "${literal}/*.pb")
    list(FILTER found EXCLUDE REGEX "(^|/)\\.")
    list(FILTER found INCLUDE REGEX "\\.toml$|(^|/)test_data_set_[0-9]+/[^/]+$")
    list(TRANSFORM found PREPEND "${path}/")
    list(TRANSFORM found REPLACE "/test_data_set_[0-9]+/[^/]+$" "")
  elseif(EXISTS "${path}")
    set(found "${path}")
  endif()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

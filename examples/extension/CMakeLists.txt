cmake_minimum_required(VERSION 4.4)
project(graphspec_extension LANGUAGES CXX)

find_package(graphspec CONFIG REQUIRED)

add_executable(my-graphspec main.cpp sort_operands.cpp squared_relu.cpp)
target_link_libraries(my-graphspec PRIVATE graphspec::runner)

enable_testing()
graphspec_discover_specs(specs RUNNER my-graphspec TEST_PREFIX extension/)
add_test(NAME extension/coverage COMMAND my-graphspec coverage --extensions -j 1
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

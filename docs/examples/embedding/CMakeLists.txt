cmake_minimum_required(VERSION 3.20)
project(example C)
find_program(DSLC dslc REQUIRED)
find_package(Threads REQUIRED)

add_custom_command(
    OUTPUT model.a model.h
    COMMAND ${DSLC} build ${CMAKE_CURRENT_SOURCE_DIR}/model.dsl -o model.a
    DEPENDS model.dsl
    VERBATIM)
add_executable(main main.c model.h)
target_include_directories(main PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(main ${CMAKE_CURRENT_BINARY_DIR}/model.a Threads::Threads m)

cmake_minimum_required(VERSION 3.16)
project(classify C)
find_package(anycl 0.1 REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify anycl::anycl)

add_executable(classify-static classify.c)
target_link_libraries(classify-static anycl::static)

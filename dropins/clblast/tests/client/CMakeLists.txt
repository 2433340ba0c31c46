cmake_minimum_required(VERSION 3.10)
project(clients C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(CLBlast 1.7 CONFIG REQUIRED)
find_package(clBLAS 2.12 CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_executable(plain plain.c)
target_link_libraries(plain clblast clBLAS)

add_executable(scenarios main.cpp)
target_link_libraries(scenarios clblast ${CLBLAS_LIBRARIES} Threads::Threads ${CMAKE_DL_LIBS})

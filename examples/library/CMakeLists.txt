cmake_minimum_required(VERSION 4.4)
project(wells CXX)

find_package(jaunt REQUIRED)
add_executable(wells wells.cpp)
target_link_libraries(wells PRIVATE jaunt::jaunt)

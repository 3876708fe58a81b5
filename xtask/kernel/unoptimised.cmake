# The chains are short, so compiling takes far longer than checking them.
set(APPEND_CXXFLAGS "-O0 -g0" CACHE STRING "")

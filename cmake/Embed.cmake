# cmake -DFOLDER=... -DOUTPUT=... -P Embed.cmake
# Writes a folder's kernel sources as a list of {name, text} initialisers.

file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.cuh ${FOLDER}/*.hpp)
set(entries "")
foreach(name IN LISTS names)
  file(READ ${FOLDER}/${name} text)
  string(REGEX REPLACE "#pragma once\n+" "" text "${text}")
  string(REGEX REPLACE "#include \"[^\n]*\n+" "" text "${text}")
  string(APPEND entries "{\"${name}\", R\"kgen_file(${text})kgen_file\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${entries}")

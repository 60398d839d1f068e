# Converts the codebooks of DequantizePacked from ONNX's source into C++ initializers for engine/ops/gguf_formats.cpp.
function(graphspec_embed_gguf_codebooks target)
  set(source_directory ${onnx_SOURCE_DIR}/onnx/reference/ops)
  file(READ ${source_directory}/_gguf_codebooks.py source)
  # An entry is "name": (width, (values), bits, (adjacent string literals of hexadecimal digits)).
  set(tuple "\\(([^)]*)\\)")
  set(separator ",[ \n]*")
  foreach(name iq1s iq2xxs iq2xs iq2s iq3xxs iq3s)
    if(NOT source MATCHES "\"${name}_grid\": \\([ \n]*([0-9]+)${separator}${tuple}${separator}([0-9]+)${separator}${tuple}")
      message(FATAL_ERROR "${source_directory}/_gguf_codebooks.py has no codebook ${name}_grid in the expected format")
    endif()
    string(APPEND definitions
      "constexpr Codebook ${name}Codebook{${CMAKE_MATCH_1}, {${CMAKE_MATCH_2}}, ${CMAKE_MATCH_3}, ${CMAKE_MATCH_4}};\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/gguf_codebooks.inc CONTENT "@definitions@" @ONLY)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
  install(FILES ${source_directory}/GGML_LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/graphspec/licenses/onnx)
endfunction()

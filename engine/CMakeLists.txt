# A folder may use only those above it. `./dev lint` checks the includes against this order.
graphspec_library(support PUBLIC fmt::fmt PRIVATE ${CMAKE_DL_LIBS})
graphspec_library(tensor PUBLIC graphspec_support)
graphspec_library(options PUBLIC graphspec_support)
graphspec_library(ir PUBLIC graphspec_tensor graphspec_options)
graphspec_library(ops PUBLIC graphspec_ir PRIVATE re2::re2)
graphspec_embed_gguf_codebooks(graphspec_ops)
graphspec_library(interpret PUBLIC graphspec_ir)
graphspec_library(onnx PUBLIC graphspec_interpret PRIVATE onnx onnx_proto protobuf::libprotobuf)
if(GRAPHSPEC_SANITIZER STREQUAL "thread")
  # Under TSan, Protobuf's messages gain a field that the compiled library lacks.
  target_compile_options(graphspec_onnx PRIVATE -fno-sanitize=thread)
endif()
graphspec_library(analysis PUBLIC graphspec_ir)
graphspec_library(schedule PRIVATE graphspec_tensor)
# Fused multiply-adds would round differently, and so schedule differently, on some machines.
target_compile_options(graphspec_schedule PRIVATE -ffp-contract=off)
graphspec_library(device PUBLIC graphspec_analysis)
graphspec_library(passes
  PUBLIC graphspec_options graphspec_device
  PRIVATE graphspec_interpret graphspec_schedule graphspec_ops)
graphspec_library(runtime
  PUBLIC graphspec_device
  PRIVATE graphspec_ops DNNL::dnnl hwy::hwy OpenMP::OpenMP_CXX)
graphspec_library(session EXPORT_NAME engine
  PUBLIC graphspec_onnx graphspec_ops graphspec_passes graphspec_runtime)

if(NOT BUILD_TESTING)
  return()
endif()

graphspec_tests(engine_tests graphspec_session)

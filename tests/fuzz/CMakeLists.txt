# Only the parsers' own files are compiled again, with coverage. The linker takes the rest from the libraries.
set(parsers
    base/quantity base/text base/time
    engine/environment
    kube/kubeconfig kube/resource
    net/grpc net/url
    simulate/cells simulate/trace
    sources/azure/connection_string sources/azure/service_bus_atom sources/beanstalkd/stats
    sources/db/mongo_framing sources/etcd/messages sources/external/messages
    sources/http/json sources/http/paging sources/http/status sources/http/throttling sources/nats/monitor
    sources/rabbitmq/amqp_frames sources/rabbitmq/host sources/redis/resp sources/redis/slots
    sources/values/exposition sources/values/instant_query sources/values/json_value sources/values/path
    sources/values/xml_value sources/xml
    spec/cron spec/formula spec/formula_tree spec/label_selector spec/legacy spec/manifest_file spec/param_values
    spec/schedule spec/shape spec/typography spec/yaml_events spec/yaml_node spec/yaml_reader)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS
                            -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz ${targets} ${parsers})
spate_compile_with(fuzz precompiled)
target_include_directories(fuzz PRIVATE .. ../unit)
target_link_libraries(fuzz PRIVATE ${folders})
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

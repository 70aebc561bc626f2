# Only the parsers' own files are compiled again, with coverage. The linker takes the rest from the libraries.
set(parsers
    base/quantity base/text base/time cli/record/counter_series
    engine/credentials/environment engine/schedules/status gateway/link/messages gateway/proxy/probe_matcher
    kube/cache/cluster_pods kube/cache/informer kube/cache/workloads kube/client/api kube/client/kubeconfig
    kube/gateway/network_policy/evaluation kube/gateway/network_policy/policy
    kube/client/resource kube/hpa/manifest kube/jobs/manifests kube/leadership/brake kube/leadership/election
    local/services/pod_ports local/services/service local/services/service_plan
    net/address/url net/http/grpc net/http/http1_reader net/http/http2_connection net/http/message net/http/websocket
    net/socket/socks5
    simulate/csv simulate/trace
    sources/aws/keys sources/azure/connection_string sources/azure/service_bus_atom sources/beanstalkd/stats
    sources/db/mongo_framing sources/db/mysql_settings sources/db/postgres_settings sources/db/uri
    sources/etcd/messages sources/external/messages sources/frameworks/celery_control
    sources/frameworks/celery_messages sources/frameworks/detection sources/frameworks/sidekiq_processes
    sources/github/jobs sources/http/graphql
    sources/http/instant_query sources/http/json sources/http/oauth sources/http/paging sources/http/redirect
    sources/http/status sources/http/throttling sources/nats/monitor sources/no_data/history sources/no_data/logql
    sources/no_data/nrql sources/no_data/promql sources/no_data/tokens sources/rabbitmq/amqp_connection
    sources/rabbitmq/amqp_frames sources/rabbitmq/host sources/rabbitmq/management sources/redis/lag_correction
    sources/redis/resp sources/redis/session sources/redis/slots sources/redis/watched_keys sources/redis/blocked_clients
    sources/stores/clouds sources/stores/readers
    sources/stores/vault sources/stores/vault_session sources/types/activemq sources/types/aws_cloudwatch
    sources/types/aws_dynamodb sources/types/aws_shards sources/types/aws_sqs_queue sources/types/azure_blob
    sources/types/azure_log_analytics sources/types/azure_monitor sources/types/azure_pipelines sources/types/datadog
    sources/types/elasticsearch sources/types/gcp_monitoring sources/types/graphite sources/types/new_relic
    sources/types/pulsar sources/types/redis_streams sources/types/selenium_grid sources/values/exposition
    sources/values/json_value sources/values/locator sources/values/path sources/values/xml
    spec/crd/validation spec/cron/cron spec/files/keda_v1 spec/files/manifest_file spec/formula/formula
    spec/migrate/http_add_on spec/migrate/http_route spec/migrate/migration
    spec/formula/parser spec/objects/label_selector spec/objects/pod spec/objects/schedule spec/params/values
    spec/yaml/events spec/yaml/node spec/yaml/reader spec/yaml/typography)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
set_source_files_properties(${parsers} PROPERTIES COMPILE_OPTIONS
                            -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)

file(GLOB targets CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz ${targets} ${parsers})
spate_compile_with(fuzz precompiled)
target_compile_definitions(fuzz PRIVATE SPATE_VERSION="${PROJECT_VERSION}")
target_include_directories(fuzz PRIVATE .. ../unit)
target_link_libraries(fuzz PRIVATE ${folders})
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

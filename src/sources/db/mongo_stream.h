#pragma once

#include <mongoc/mongoc.h>

namespace spate::db {

// A `mongoc_stream_initiator_t`, whose user data is a Bridge that outlives the client.
mongoc_stream_t* open_bridged_stream(const mongoc_uri_t* uri, const mongoc_host_list_t* host, void* bridge,
                                     bson_error_t* error);

}  // namespace spate::db

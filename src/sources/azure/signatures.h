#pragma once

#include "sources/azure/connection_string.h"
#include "sources/http/requests.h"

namespace spate::azure {

// Azure Storage's SharedKey, for a request with no body and no conditional headers.
std::shared_ptr<RequestSigner> shared_key_signer(Loop& loop, const StorageAccount& account);
// Service Bus's SharedAccessSignature: made for each request, or the ready one.
std::shared_ptr<RequestSigner> sas_signer(Loop& loop, const ServiceBusNamespace& service_bus);

}  // namespace spate::azure

#pragma once

#include "sources/aws/access.h"
#include "sources/kafka/settings.h"

namespace spate::kafka {

// Makes `cluster`, which has its brokers and TLS settings, log in to Amazon MSK with IAM.
void use_msk_iam(ClusterSettings& cluster, const aws::Access& access, Services& services);

}  // namespace spate::kafka

#pragma once

#include <string_view>

#include "base/log.h"
#include "simulate/variant.h"
#include "sources/types/catalog.h"

// Triggers of several kinds, and the variant of a ScaledObject that has one of them.
namespace spate::simulate {

inline constexpr std::string_view kStream = "{type: redis-streams, metadata: {address: 'r:1', stream: q}}";
inline constexpr std::string_view kGroup =
    "{type: redis-streams, metadata: {address: 'r:1', stream: q, consumerGroup: g, lagCount: '1'}}";
inline constexpr std::string_view kList = "{type: redis, metadata: {address: 'r:1', listName: q}}";
inline constexpr std::string_view kSqs =
    "{type: aws-sqs-queue, metadata: {queueURL: q, awsRegion: us-east-1}, authenticationRef: {name: a}}";

inline Variant variant_of(std::string_view trigger, std::string_view settings = "", Pace pace = Pace::fast) {
  log::configure({.level = log::Level::error});
  const auto file =
      parse_manifests("f", fmt::format("{{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {{name: a}}, "
                                       "spec: {{scaleTargetRef: {{name: a}}, maxReplicaCount: 40, triggers: [{}]}}}}",
                                       trigger));
  return make_variant(file.manifests.at(0), settings, pace, {}, source_catalog()).value();
}

}  // namespace spate::simulate

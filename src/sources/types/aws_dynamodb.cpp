// The `aws-dynamodb` trigger, which scales on the number of items that an Amazon DynamoDB query finds.

#include "base/encoding.h"
#include "base/text.h"
#include "sources/aws/client.h"
#include "sources/http/json.h"
#include "sources/http/paging.h"
#include "sources/http/source.h"
#include "sources/queues/wait_target.h"

namespace spate::sources {
namespace {

// Each page reads up to 1 MB of the table, which is billed.
constexpr int kPageLimit = 20;

Result<Json> attribute_values(JsonView values);

// Converts an attribute value from KEDA's form to DynamoDB's. They differ only in the type `B`, which KEDA takes as
// plain text instead of base64.
Result<Json> attribute_value(JsonView value) {
  const auto members = value.members();
  if (members.size() != 1) return fail(R"(each value must name its type, as in {{"S": "new"}})");
  const auto& [type, content] = members.front();
  Json converted = content;
  if (type == "M" && content.is_object()) {
    TRY(converted, attribute_values(content));
  } else if (type == "L" && content.is_array()) {
    converted = Json::array();
    for (const auto item : content.items()) {
      TRY(Json element, attribute_value(item));
      converted.push(std::move(element));
    }
  } else if (type == "B" && content.is_string()) {
    converted = to_base64(content.text());
  } else if (type == "NULL") {
    converted = true;
  } else if (type == "BOOL" ? !content.boolean() : (type != "S" && type != "N") || !content.is_string()) {
    return fail("a value of type {} must be S, N or B with text in quotes, BOOL, NULL, L or M", quote(type));
  }
  return Json::object({{type, converted}});
}

Result<Json> attribute_values(JsonView values) {
  Json converted = Json::object();
  for (const auto& [name, value] : values.members()) {
    TRY(Json member, attribute_value(value));
    converted.set(name, std::move(member));
  }
  return converted;
}

Result<Json> parse_object(std::string_view text) {
  auto object = Json::parse(text);
  if (!object || object->members().empty()) return fail("must be a JSON object that is not empty");
  return object;
}

class DynamoDb final : public HttpSource {
 public:
  void declare(Params& params) override {
    params.add(table_, "tableName", "Table to query.").required().tenant_may_set();
    params.add(index_, "indexName", "Index of the table to query instead.").tenant_may_set();
    params.add(condition_, "keyConditionExpression", "The key's condition, as in `#k = :k`.")
        .required()
        .tenant_may_set();
    params.add(filter_, "filterExpression", "Count only the items that also meet this condition.").tenant_may_set();
    params.add(names_, "expressionAttributeNames", R"(Attribute names as JSON, as in `{"#k": "state"}`.)")
        .tenant_may_set();
    params.add(values_, "expressionAttributeValues", R"(Attribute values as JSON, as in `{":k": {"S": "new"}}`.)")
        .required()
        .tenant_may_set();
    params.add(target_, "targetValue", "Items per replica.").required(!params.in_formula()).above(0);
    params.add(activation_, "activationTargetValue", "Active above this many items.").or_default("0");
    client_.declare(params);
  }

  void check(Params& params) override {
    client_.check(params);
    query_ = Json::object({{"TableName", table_}, {"KeyConditionExpression", condition_}, {"Select", "COUNT"}});
    if (!index_.empty()) query_.set("IndexName", index_);
    if (!filter_.empty()) query_.set("FilterExpression", filter_);
    if (!names_.empty()) {
      const auto names = parse_object(names_);
      if (!names) params.error("expressionAttributeNames", names.error().message, R"(write it as {"#k": "state"})");
      query_.set("ExpressionAttributeNames", names.value_or(Json()));
    }
    auto values = parse_object(values_);
    if (values) values = attribute_values(*values);
    if (!values) params.error("expressionAttributeValues", values.error().message, R"(write it as {":k": {"N": "1"}})");
    query_.set("ExpressionAttributeValues", values.value_or(Json()));
  }

  std::string describe() const override {
    return fmt::format("{} table {}", client_.describe(aws::kDynamoDb), quote(table_));
  }

 private:
  Result<HttpCall> prepare(const SourceContext& context) override {
    TRY(HttpCall call, client_.call(context.services, aws::kDynamoDb));
    meter(call, "", kCostlyCallsPerMinute);
    return aws::json_action(std::move(call), "1.0", "DynamoDB_20120810.Query", query_);
  }

  Task<Result<Reading>> read() override {
    double items = 0;
    const PageReader take = [&](HttpCall asked, const HttpResponse& reply) -> NextPage {
      TRY(const Json page, json_of(reply));
      TRY(const double count, pick_number(page, "Count"));
      items += count;
      if (page["LastEvaluatedKey"].members().empty()) return std::nullopt;
      asked.request.body = Json(query_).set("ExclusiveStartKey", page["LastEvaluatedKey"]).dump();
      return asked;
    };
    const auto paged = co_await read_pages(requests(), prepared(), take, kPageLimit);
    co_return paged_reading(paged, simple_reading(metric_name("aws-dynamodb-" + table_), items, target_, activation_));
  }

  std::string table_;
  std::string index_;
  std::string condition_;
  std::string filter_;
  std::string names_;
  std::string values_;
  double target_ = 1;
  double activation_ = 0;
  aws::Client client_;
  Json query_;
};

}  // namespace

void aws_dynamodb(SourceCatalog& catalog) {
  catalog.push_back({.name = "aws-dynamodb",
                     .summary = "The items that an Amazon DynamoDB query finds. It needs `dynamodb:Query`, and each "
                                "read uses read capacity.\n\n"
                                "KEDA counts the first page of 1 MB. spate asks for the count alone and follows up to "
                                "20 pages; past that, the count so far scales out but never in.",
                     .interval = 30s,
                     .tested_on = "moto, an emulator",
                     .make = [] { return std::make_unique<DynamoDb>(); },
                     .traits = kCountsWaitingItems});
}

}  // namespace spate::sources

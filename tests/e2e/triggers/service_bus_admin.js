// Prints what Microsoft's admin client reads from the namespace whose connection string is in BUS.
const { ServiceBusAdministrationClient } = require("@azure/service-bus");

async function counts(entities, key) {
  const found = {};
  for await (const entity of entities) found[entity[key]] = entity.activeMessageCount;
  return found;
}

async function main() {
  const client = new ServiceBusAdministrationClient(process.env.BUS);
  const stranger = new ServiceBusAdministrationClient(process.env.BUS + "x");
  const seen = {
    queue: (await client.getQueueRuntimeProperties("q-7")).activeMessageCount,
    subscription: (await client.getSubscriptionRuntimeProperties("orders", "mail")).activeMessageCount,
    queues: await counts(client.listQueuesRuntimeProperties(), "name"),
    subscriptions: await counts(client.listSubscriptionsRuntimeProperties("orders"), "subscriptionName"),
    missing: await client.getQueueRuntimeProperties("absent").catch((error) => error.code),
    wrongKey: await stranger.getQueueRuntimeProperties("q-7").catch((error) => error.statusCode),
  };
  console.log(JSON.stringify(seen));
}

main();

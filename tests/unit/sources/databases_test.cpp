#include <gmock/gmock.h>

#include <atomic>
#include <tuple>

#include "base/text.h"
#include "net/socket/network.h"
#include "sources/db/connection_pool.h"
#include "sources/db/mongo.h"
#include "sources/db/mysql.h"
#include "sources/db/postgres.h"
#include "sources/db/query_source.h"
#include "sources/etcd/messages.h"
#include "sources/nats/monitor.h"
#include "support/await.h"
#include "support/loopback.h"
#include "support/random_text.h"

namespace spate::db {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

template <class Settings>
std::string account_of(const Settings& settings, const std::vector<Address>& hosts) {
  return fmt::format("{}|{}|{}", settings.user, settings.password.reveal(),
                     describe_database(hosts, settings.database));
}

// What a connection string comes to, or its error.
std::string postgres(std::string_view text) {
  auto parsed = parse_postgres_connection(text);
  if (!parsed) return parsed.error().message;
  return account_of(*parsed, parsed->hosts) + "|" + parsed->sslmode + plan_variables(parsed->variables, true).options;
}

std::string mysql(std::string_view text) {
  const auto parsed = parse_mysql_dsn(text);
  return parsed ? account_of(*parsed, {parsed->address}) : parsed.error().message;
}

std::string mongo(std::string_view text) {
  const auto parsed = parse_mongo_uri(text);
  return parsed ? account_of(*parsed, parsed->hosts) + (parsed->uses_tls ? "|tls" : "") : parsed.error().message;
}

struct Row {
  std::string (*parse)(std::string_view);
  const char* text;
  const char* outcome;
};

TEST(ConnectionString, IsTakenApart) {
  const Row rows[] = {
      {postgres, "postgres://u:a%40b@h/d\n", R"(u|a@b|h:5432 database "d"|prefer)"},
      {postgres, "postgresql://u:a@b@[::1]:1,h?sslmode=require", "u|a@b|[::1]:1,h:5432|require"},
      {postgres, "postgresql:///d?host=h&user=u&port=7", R"(u||h:7 database "d"|prefer)"},
      {postgres, R"(host = a,b port=1,2 user=u password='x \' y')", "u|x ' y|a:1,b:2|prefer"},
      {postgres, "host=h user=u search_path='a, b' connect_timeout=3", R"(u||h:5432|prefer -c search_path=a,\ b)"},
      {postgres, "host=h user=u sslrootcert=system", "u||h:5432|verify-full"},
      {postgres, "postgresql+psycopg2://u:p@h/d?sslmode=disable", R"(u|p|h:5432 database "d"|disable)"},
      {postgres, "postgresql+asyncpg://u@h?ssl=verify-full&prepared_statement_cache_size=0", "u||h:5432|verify-full"},
      {postgres, "db+postgresql://u@h?ssl=true", "u||h:5432|require"},
      {postgres, "sqla+postgres+pg8000://u@h?TimeZone=UTC", "u||h:5432|prefer"},
      {postgres, "host=h user=u password=postgres://x", "u|postgres://x|h:5432|prefer"},
      {mysql, "mysql://u:a%40b@h/d", R"(u|a@b|h:3306 database "d")"},
      {mysql, "db+mysql+pymysql://u@h:1?charset=utf8&use_unicode=1", "u||h:1"},
      {mysql, "mariadb+mariadbconnector://u@[::1]/", "u||[::1]:3306"},
      {mysql, "mariadb://p@tcp(h)/", "mariadb|//p|h:3306"},
      {mysql, "u:a:b@c/d@tcp(h:1)/db?parseTime=true", R"(u|a:b@c/d|h:1 database "db")"},
      {mysql, "u@tcp([::1])/", "u||[::1]:3306"},
      {mongo, "mongodb://u:a%2Fb@h,i:1/d?w=majority&TLS=true", R"(u|a/b|h:27017,i:1 database "d"|tls)"},
      {mongo, "mongodb+srv://u:p@cluster.example.test", "u|p|cluster.example.test|tls"},
      {mongo, "mongodb+srv://cluster.example.test/?ssl=false", "||cluster.example.test"},
  };
  for (const auto& row : rows) EXPECT_EQ(row.parse(row.text), row.outcome) << row.text;
}

TEST(ConnectionString, GetsNothingOfSpatesOwnAndShowsNoPassword) {
  const Row rows[] = {
      {postgres, "user=u password=hunter2", "names no host"},
      {postgres, "host=h password=hunter2", "names no user"},
      {postgres, "host=/run/own user=u", "Unix socket"},
      {postgres, "host=h,@own user=u", "Unix socket"},
      {postgres, "postgres://u@%2Frun%2Fown/d", "Unix socket"},
      {postgres, "postgres://u@h/d?ssl%6Bey=/own", "sslkey, which names a file"},
      {postgres, "host=h user=u passfile=/own", "spate's own"},
      {postgres, "host=h user=u service=own", "spate's own"},
      {postgres, "host=h user=u gssencmode=require", "spate's own"},
      {postgres, "host=h user=u hostaddr=127.0.0.1", "not supported"},
      {postgres, "host=h user=u sslmode=hunter2", "sslmode other than"},
      {postgres, "host=h user=u password='hunter2", "not closed"},
      {postgres, "postgres://hunter2:1/x@h/d", "percent-encode"},
      {postgres, "postgres://u:hunter2%00@h/d", "NUL"},
      {postgres, "jdbc:postgresql://h/d?password=hunter2", "neither"},
      {mysql, "u:hunter2@unix(/run/own)/d", "Unix socket"},
      {mysql, "u:hunter2@/d", "names no host"},
      {mysql, "tcp(h)/d", "names no user"},
      {mysql, "u@tcp(h;plugin_dir=own)/d", "neither a DNS name"},
      {mysql, "u@tcp(h)/d?tls=custom", "must be true"},
      {mysql, "postgresql://u:hunter2@h/d", "not of the form"},
      {mysql, "mysql+pymysql://u:hunter2@h/d?ssl_ca=/own", "names a file"},
      {mysql, "mysql+mysqldb://u:hunter2@h/d?read_default_file=/own", "names a file"},
      {mysql, "mysql://u:hunter2@/d?unix_socket=/run/own", "Unix socket"},
      {mysql, "mysql://u@h/d?ssl-mode=hunter2", "must be DISABLED"},
      {mysql, "mysql://u:hunter2@h,i/d", "one host"},
      {postgres, "mysql+pymysql://u:hunter2@h/d", "neither"},
      {mongo, "mongodb://%2Frun%2Fown.sock", "Unix socket"},
      {mongo, "mongodb://h/?tlsCAFile=/own", "names a file"},
      {mongo, "mongodb://h/?SSLCLIENTCERTIFICATEKEYFILE=/own", "names a file"},
      {mongo, "mongodb://h/?authMechanism=MONGODB-AWS", "spate's own"},
      {mongo, "mongodb://h/?authMechanism=GSSAPI", "spate's own"},
      {mongo, "mongodb://h/?authMechanismProperties=TOKEN:hunter2", "spate's own"},
      {mongo, "mongodb://u:hunter2", "port"},
      {mongo, "mongodb+srv://h:1", "no port"},
  };
  for (const auto& row : rows) {
    EXPECT_THAT(row.parse(row.text), testing::AllOf(HasSubstr(row.outcome), Not(HasSubstr("hunter2")))) << row.text;
  }
}

TEST(ConnectionString, AMysqlUrlGetsTheStrictestTlsThatItNames) {
  using enum MysqlSettings::Encryption;
  const std::pair<std::string, MysqlSettings::Encryption> rows[] = {
      {"", none},
      {"sslmode=disable", none},
      {"ssl_mode=PREFERRED", preferred},
      {"ssl-mode=REQUIRED", unverified},
      {"ssl_mode=VERIFY_CA", verified},
      {"ssl=true", verified},
      {"ssl_verify_cert=True&ssl_mode=REQUIRED", verified},
  };
  for (const auto& [options, want] : rows) {
    EXPECT_EQ(parse_mysql_dsn("mysql://u@h/d?" + options).value().encryption, want) << options;
  }
}

TEST(PostgresVariables, GoInTheTransactionWhereAPoolerWouldNotPassThem) {
  const std::map<std::string, std::string> variables{{"TimeZone", "UTC"}, {"search_path", R"(a'\)"}};
  const std::string zone = "BEGIN; SELECT pg_catalog.set_config(E'timezone', E'UTC', true)";
  const VariablePlan direct = plan_variables(variables, true);
  EXPECT_EQ(direct.options, R"( -c search_path=a'\\)");
  EXPECT_EQ(direct.opening, zone);
  const VariablePlan pooled = plan_variables(variables, false);
  EXPECT_EQ(pooled.options, "");
  EXPECT_EQ(pooled.opening, zone + R"(, pg_catalog.set_config(E'search_path', E'a''\\', true))");
  EXPECT_EQ(plan_variables({}, false).opening, "");
}

TEST(ConnectionString, AnyPasswordSurvivesAndAnyHostIsPlain) {
  RandomText random(9);
  const std::vector<std::string> pieces{"a", "@", ":",  "/", "?", "&", "=", "%", "%2F",
                                        " ", "'", "\\", ",", ";", "(", ")", "["};
  for (int round = 0; round < 2000; ++round) {
    const std::string text = random.from(pieces, 8);
    const std::string quoted = replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'");
    ASSERT_EQ(postgres("host=h user=u password='" + quoted + "'"), "u|" + text + "|h:5432|prefer");
    ASSERT_EQ(mongo("mongodb://u:" + percent_encode(text) + "@h"), "u|" + text + "|h:27017");
    ASSERT_EQ(mysql("u:" + text + "@tcp(h)/"), "u|" + text + "|h:3306");
    for (const auto& address : parse_postgres_connection("postgres://u@" + text).value_or(PostgresSettings()).hosts) {
      ASSERT_EQ(address.host.find_first_of("/@,; "), std::string::npos) << text;
    }
  }
}

Result<double> value_of(const Result<Answer>& answer) {
  if (!answer) return fail(answer.error());
  return answer->value;
}

// A server in virtual time, where a query is the number of milliseconds that it takes.
struct Pool : testing::Test {
  struct Fake final : Connection {
    explicit Fake(Pool& owner) : pool(owner) { ++pool.open; }
    ~Fake() override { --pool.open; }

    Task<Result<double>> run(std::string query, Threads& /*threads*/) override {
      state_ = State::busy;
      ++pool.asked;
      co_await sleep_for(1ms * *parse_integer(query));
      state_ = State::ready;
      co_return *parse_number(query);
    }
    std::string cancel_key() const override { return "running"; }
    Task<Result<>> cancel_query(std::string /*key*/, Threads& /*threads*/) override {
      ++pool.stopped;
      co_return {};
    }

    Pool& pool;
  };

  Pool() {
    services.provide(threads_loop);
    services.provide(network);
  }

  Task<Opened> dial() {
    ++dialled;
    co_await sleep_for(hung ? Duration(1h) : 5ms);
    co_return std::make_unique<Fake>(*this);
  }

  std::shared_ptr<Query> query(int milliseconds, const std::string& tenant = "shop") {
    return services.get<ConnectionPools>().query({"login", "server", [this](Threads&) { return dial(); }, 15s}, tenant,
                                                 std::to_string(milliseconds));
  }

  static Task<> keep_running(std::shared_ptr<Query> query) {
    for (;; co_await sleep_for(1s)) std::ignore = co_await query->run();
  }

  int open = 0, dialled = 0, asked = 0, stopped = 0;
  bool hung = false;
  VirtualLoop loop;
  EventLoop threads_loop;
  Network network{threads_loop, {}};
  ServiceLocator services{loop};
};

TEST_F(Pool, SlowQueriesDelayNoOtherOnceTheyAreKnown) {
  TaskGroup slow(loop);
  for (int i = 0; i < 30; ++i) slow.spawn(keep_running(query(100'000 + i)));
  loop.advance(10s);
  const auto quick = query(10);
  for (int round = 0; round < 100; ++round) {
    const Time began = loop.now();
    ASSERT_EQ(value_of(await(loop, quick->run())), 10);
    ASSERT_LT(loop.now() - began, 100ms);
    ASSERT_LE(open, 2 * ConnectionPool::kLaneWidth);
    loop.advance(1s);
  }
}

TEST_F(Pool, ManyNewSlowQueriesFailNoneOfAnotherNamespaceNorOneThatWasQuick) {
  const auto known = query(10);
  ASSERT_EQ(value_of(await(loop, known->run())), 10);
  TaskGroup slow(loop);
  for (int i = 0; i < 700; ++i) slow.spawn(keep_running(query(100'000 + i)));
  loop.advance(4s);
  for (const auto& quick : {known, query(11, "billing")}) {
    const Time began = loop.now();
    EXPECT_TRUE(await(loop, quick->run()));
    EXPECT_LT(loop.now() - began, 2 * ConnectionPool::kSlow);
  }
}

TEST_F(Pool, EqualQueriesShareARunWhichEndsWithItsLastHolder) {
  Running first(loop, keep_running(query(5000))), second(loop, keep_running(query(5000)));
  loop.advance(2s);
  first = {};
  loop.advance(1s);
  EXPECT_EQ(std::pair(asked, stopped), std::pair(1, 0));
  second = {};
  loop.advance(1s);
  EXPECT_EQ(std::pair(open, stopped), std::pair(0, 1));
}

TEST_F(Pool, AHungServerFailsAllWhoWaitWithOneAttempt) {
  hung = true;
  std::vector<std::shared_ptr<Query>> queries;
  std::vector<Task<Result<Answer>>> runs;
  runs.reserve(50);
  for (int i = 0; i < 50; ++i) runs.push_back(queries.emplace_back(query(i))->run());
  for (const auto& run : await(loop, when_all(std::move(runs))))
    EXPECT_EQ(value_of(run), fail("no answer within 10 s"));
  EXPECT_EQ(dialled, 1);
}

TEST_F(Pool, ClosesWhatGoesUnused) {
  const auto once = query(1);
  ASSERT_EQ(value_of(await(loop, once->run())), 1);
  loop.advance(1min);
  EXPECT_EQ(open, 1);
  loop.advance(1min);
  EXPECT_EQ(open, 0);
}

// On real threads, with logins that block until the test lets them go.
struct StuckLogins : testing::Test {
  static constexpr int kMany = 256;
  static constexpr int kMostForServer = ThreadPool::kForServer.shared + ThreadPool::kForServer.reserve;

  struct Gate {
    std::atomic<int> entered = 0;
    std::atomic<bool> is_open = false;
  };
  struct Answering final : Connection {
    Task<Result<double>> run(std::string /*query*/, Threads& /*threads*/) override { co_return 1; }
  };

  ~StuckLogins() override { open_gate(); }

  void open_gate() {
    gate->is_open = true;
    gate->is_open.notify_all();
  }

  static Task<Opened> log_in(Threads& threads, std::shared_ptr<Gate> stuck_at) {
    co_await threads.run<bool>([stuck_at] {
      if (!stuck_at) return true;
      ++stuck_at->entered;
      stuck_at->is_open.wait(false);
      return true;
    });
    co_return std::make_unique<Answering>();
  }

  std::shared_ptr<Query> query(const std::string& tenant, const std::string& server, const std::string& user,
                               const std::shared_ptr<Gate>& stuck_at = nullptr) {
    const Dial dial = [stuck_at](Threads& threads) { return log_in(threads, stuck_at); };
    return net.services.get<ConnectionPools>().query({server + user, server, dial, 15s}, tenant, "");
  }

  static Task<> run_once(std::shared_ptr<Query> query) { std::ignore = co_await query->run(); }

  static Task<Result<>> until_entered(std::shared_ptr<Gate> watched, int count) {
    while (watched->entered < count) co_await sleep_for(5ms);
    co_await sleep_for(50ms);  // For any more to show.
    co_return {};
  }

  // Tries logins that get stuck, and gives up on them. Gives how many threads are stuck by then.
  int get_stuck(int tenants, int servers, int users, int expected) {
    TaskGroup readers(net.loop);
    for (int i = 0; i < tenants * servers * users; ++i) {
      const auto server = fmt::format("server-{}", i / tenants % servers);
      readers.spawn(run_once(query(fmt::format("tenant-{}", i % tenants), server, fmt::format("user-{}", i), gate)));
    }
    std::ignore = await(net.loop, with_timeout(60s, until_entered(gate, expected)));
    return gate->entered;
  }

  Result<double> read(const std::shared_ptr<Query>& query) { return value_of(await(net.loop, query->run())); }

  std::shared_ptr<Gate> gate = std::make_shared<Gate>();
  Loopback net;
};

TEST_F(StuckLogins, RetriesTakeNoMoreThreadsAndTheLoginRecovers) {
  for (int retry = 0; retry < 3; ++retry) EXPECT_EQ(get_stuck(1, 1, 1, 1), 1);
  EXPECT_EQ(read(query("tenant-0", "server-0", "other")), 1);
  open_gate();
  EXPECT_EQ(read(query("tenant-0", "server-0", "user-0")), 1);
}

TEST_F(StuckLogins, AServerLeavesThreadsForItsTenantsOtherServers) {
  constexpr int kShare = ThreadPool::kMostForTenantAtServer;
  EXPECT_EQ(get_stuck(1, 1, kMany, kShare), kShare);
  EXPECT_EQ(read(query("tenant-0", "other", "user")), 1);
  EXPECT_EQ(read(query("other", "server-0", "user")), 1);
}

TEST_F(StuckLogins, ATenantLeavesThreadsForOthersEvenOnALoginThatTheyShare) {
  EXPECT_EQ(get_stuck(1, kMany, 1, ThreadPool::kForTenant.shared), ThreadPool::kForTenant.shared);
  EXPECT_EQ(read(query("other", "server-0", "user")), 1);
  const auto first_to_use_it = query("tenant-0", "shared", "user");
  EXPECT_EQ(read(query("other", "shared", "user")), 1);
}

TEST_F(StuckLogins, AServerOfManyTenantsLeavesThreadsForOtherServers) {
  EXPECT_EQ(get_stuck(kMany, 1, 1, kMostForServer), kMostForServer);
  EXPECT_EQ(read(query("tenant-0", "other", "user")), 1);
}

TEST_F(StuckLogins, ManyTenantsTogetherLeaveAThreadForAnother) {
  EXPECT_GE(get_stuck(10, 40, 1, ThreadPool::kForAll.shared), ThreadPool::kForAll.shared);
  EXPECT_EQ(read(query("other", "server-0", "user")), 1);
}

TEST_F(StuckLogins, ALoginThatWorkedPassesItsTenantsThatAreStuck) {
  struct OnThreads final : Connection {
    Task<Result<double>> run(std::string /*query*/, Threads& threads) override {
      co_return co_await threads.run<double>([] { return 1.0; });
    }
    static Task<Opened> dial(Threads& /*threads*/) { co_return std::make_unique<OnThreads>(); }
  };
  const auto on_threads =
      net.services.get<ConnectionPools>().query({"login", "other", OnThreads::dial, 15s}, "tenant-0", "");
  EXPECT_EQ(read(on_threads), 1);
  EXPECT_EQ(get_stuck(1, kMany, 1, ThreadPool::kForTenant.shared), ThreadPool::kForTenant.shared);
  EXPECT_EQ(read(on_threads), 1);
}

TEST(Etcd, AnyBytesGiveAValueOrAnError) {
  EXPECT_EQ(etcd::decode_range("\x12\x04\x2a\x02"
                               "15"),
            "15");
  EXPECT_EQ(etcd::decode_watch_response("\x18\x01"), true);
  EXPECT_EQ(etcd::decode_watch_response(""), false);
  EXPECT_FALSE(etcd::decode_watch_response("\x18\x01\x20\x01"));
  RandomText random(9);
  for (int round = 0; round < 2000; ++round) {
    const std::string bytes = random.bytes(12);
    const auto value = etcd::decode_range(bytes);
    EXPECT_TRUE(!value || !*value || bytes.contains(**value));
  }
}

TEST(Nats, LooksForPeersWhereTheyAdvertiseAndBelowTheEndpoint) {
  const auto peers = [](const char* varz) { return nats::peer_hosts(*Json::parse(varz), "nats.ns"); };
  EXPECT_THAT(peers(R"({"connect_urls": ["[::1]:4222", "a:4222"], "cluster": {"urls": ["a:6222"]}})"),
              ElementsAre("::1", "a", "nats.ns"));
  EXPECT_THAT(peers(R"({"cluster": {"urls": ["n-0.headless:6222", "127.0.0.2:6222", "x/y"]}})"),
              ElementsAre("n-0.headless", "n-0.nats.ns", "127.0.0.2", "nats.ns"));
}

}  // namespace
}  // namespace spate::db

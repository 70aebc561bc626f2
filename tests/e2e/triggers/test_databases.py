"""What postgresql, mysql and mongodb share: counting, slow queries, and connections that fail."""

import socket
from urllib.parse import quote

import pytest

from support.cases import expect, login
from support.cloud import scale, shows_none_of
from support.database_stand_ins import MongoStandIn, PostgresStandIn
from support.relay import Relay
from support.servers.databases import PASSWORD
from support.spate import LOADED_LIBRARIES


@pytest.fixture(params=["postgres", "mariadb", "mysql", "mongo"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mariadb", "mysql"])
def sql_database(request):
    return request.getfixturevalue(request.param)


def test_follows_the_count_and_fails_clearly(scene, database):
    user = login(scene, "user", password=PASSWORD)
    database.fill(15)
    with socket.create_server(("127.0.0.1", 0)) as silent, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        silence = "timeout" if database.type == "mongodb" else "no answer"
        denied = {"postgresql": "password authentication failed", "mysql": "Access denied", "mongodb": "Authentication"}
        cases = {
            "app": (database.trigger() | user, 3),
            "denied": (database.trigger() | login(scene, "wrong", password="not-the-password"), denied[database.type]),
            "closed": (database.trigger(port=str(closed.getsockname()[1])) | user, "onnect"),
            "silent": (database.trigger(port=str(silent.getsockname()[1])) | user, silence),
        }
        expect(scene, cases)
        database.fill(5)
        scene.reaches(1)
    shows_none_of(scene, PASSWORD, "not-the-password")
    assert len(scene.controller.libraries() & LOADED_LIBRARIES.keys()) == 1


def test_a_late_query_is_ended_at_the_server(scene, database):
    user = login(scene, "user", password=PASSWORD)
    scale(scene, database.trigger(database.sleep_query(600)) | user, replicas=2)
    scene.reaches(1, lambda: len(database.sleepers()))
    first = database.sleepers()[0]
    scene.tells("no answer within 15 s")
    scene.reaches(True, lambda: len(now := database.sleepers()) == 1 and first not in now)
    assert scene.replicas() == 2


def test_a_deleted_objects_query_is_ended_at_the_server(bare_scene, database):
    scene = bare_scene
    # So that it is no time limit that ends it.
    scene.start_spate(env={"KEDA_HTTP_DEFAULT_TIMEOUT": "600000"})
    scale(scene, database.trigger(database.sleep_query(600)) | login(scene, "user", password=PASSWORD))
    scene.reaches(1, lambda: len(database.sleepers()))
    scene.delete()
    scene.reaches([], database.sleepers)


def test_slow_queries_keep_to_a_few_connections_and_let_others_pass(bare_scene, sql_database):
    scene, database = bare_scene, sql_database
    # No slow query times out, so the quick one can only have passed them.
    scene.start_spate(env={"KEDA_HTTP_DEFAULT_TIMEOUT": "600000"})
    user = login(scene, "user", password=PASSWORD)
    for n in range(10):
        scale(scene, database.trigger(database.sleep_query(600 + n)) | user, f"slow-{n}")
    database.fill(15)
    scale(scene, database.trigger() | user)
    scene.reaches(3)
    scene.reaches(4, lambda: len(database.sleepers()))
    database.fill(25)
    scene.reaches(5)
    scene.reaches(True, lambda: len(database.sessions()) <= 8)
    for n in range(10):
        scene.delete(name=f"slow-{n}")
    scene.reaches([], database.sleepers)


def test_slow_mongodb_queries_leave_their_threads_to_quick_ones(bare_scene, mongo):
    scene = bare_scene
    scene.start_spate(env={"KEDA_HTTP_DEFAULT_TIMEOUT": "600000"})
    user, slow = login(scene, "user", password=PASSWORD), mongo.sleep_query(600)

    # Two sets of connections, each with its own lanes, on the one server.
    url = f"mongodb://{mongo.name}:{quote(PASSWORD, safe='')}@127.0.0.1:{mongo.port}/{mongo.name}"
    pools = [login(scene, name, connectionString=f"{url}?appName={name}") for name in ("first", "second")]
    for n in range(8):
        scale(scene, mongo.trigger(slow.replace("return true", f"return {n} < 9")) | pools[n % 2], f"slow-{n}")
    scene.reaches(8, lambda: len(mongo.sleepers()))
    scale(scene, mongo.trigger('{"n": {"$lt": 15}}') | user)
    scene.reaches(3)


@pytest.mark.parametrize(("fixture", "stand_in"), [("postgres", PostgresStandIn), ("mongo", MongoStandIn)])
def test_a_login_that_hashes_without_end_takes_one_thread(scene, request, fixture, stand_in):
    database, user = request.getfixturevalue(fixture), login(scene, "user", password=PASSWORD)
    database.fill(15)
    with stand_in() as server:
        expect(scene, {"stuck": (database.trigger(port=str(server.port)) | user, "no answer within 10 s")})
        expect(scene, {"app": (database.trigger() | user, 3)})
        scene.stays(1, lambda: server.challenges)
    # The thread is still at work.
    scene.controller.stop()


def test_a_connection_that_was_closed_at_rest_is_no_failure(scene, sql_database):
    sql_database.fill(15)
    with Relay(sql_database.port) as relay:
        scene.deployment(0)
        trigger = sql_database.trigger(port=str(relay.port)) | login(scene, "user", password=PASSWORD)
        scene.scaled_object(trigger, pollingInterval=1)
        scene.reaches(3)
        relay.cut()
        sql_database.fill(25)
        scene.reaches(5)
        assert [event["message"] for event in scene.events() if event["type"] == "Warning"] == []


def test_only_one_number_is_a_reading(scene, sql_database):
    user = login(scene, "user", password=PASSWORD)
    queries = {
        "decimal": ("SELECT 14.5 -- of größe\n;", 3),
        "first-row": ("SELECT 20 AS n UNION ALL SELECT 5 ORDER BY n DESC", 4),
        "zero": ("SELECT count(*) FROM jobs", 0),
        "null": ("SELECT max(id) FROM jobs", "returns NULL"),
        "no-row": ("SELECT id FROM jobs", "returns no row"),
        "columns": ("SELECT 1, 2", "returns 2 columns"),
        "text": ("SELECT 'many'", "other than a finite number"),
        "no-rows": ("BEGIN", "not one that returns rows"),
        "table": ("SELECT count(*) FROM absent", "absent"),
        "endless": (sql_database.endless_query, "limit of 1 MiB"),
    }
    expect(scene, {name: (sql_database.trigger(query) | user, outcome) for name, (query, outcome) in queries.items()})


def test_a_compressed_mongodb_reply_is_refused(scene):
    with MongoStandIn() as server:
        place = {"connectionString": f"mongodb://127.0.0.1:{server.port}", "dbName": "shop", "collection": "jobs"}
        server.compresses = True
        trigger = {"type": "mongodb", "metadata": place | {"query": "{}", "queryValue": "5"}}
        expect(scene, {"app": (trigger, "the reply is compressed")})
        server.compresses = False
        scene.reaches(3)


def test_a_postgresql_connection_is_replaced_before_notifications_pile_up(bare_scene, postgres):
    scene = bare_scene
    # So that it is no time limit that replaces it.
    scene.start_spate(env={"KEDA_HTTP_DEFAULT_TIMEOUT": "600000"})
    # Each run sends its own session 0.9 MB of them, and notes that session in the table.
    function = """CREATE FUNCTION noisy() RETURNS int LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
        LISTEN noise;
        PERFORM pg_notify('noise', n || repeat('x', 7500)) FROM generate_series(1, 120) n;
        INSERT INTO jobs VALUES (pg_backend_pid());
        RETURN 15;
    END $$"""
    postgres.sql(function, database=postgres.name)
    scale(scene, postgres.trigger("SELECT noisy()") | login(scene, "user", password=PASSWORD))

    def runs_by_session():
        return [int(n) for n in postgres.sql("SELECT count(*) FROM jobs GROUP BY id", database=postgres.name).split()]

    scene.reaches(True, lambda: sum(runs_by_session()) >= 6, within=180)
    assert (max(runs_by_session()), scene.replicas()) == (5, 3)

"""What the triggers cost Redis, the rights that they need, and what spate says when it lacks them."""

import time

import pytest

from support.frameworks import FRAMEWORKS, Rq, scaler
from support.wait import reaches, stays, until
from support.workers import shell_workload

REPEAT_FIRST = (
    "local job = redis.call('LINDEX', KEYS[1], 0) for _ = 1, ARGV[1] do redis.call('RPUSH', KEYS[1], job) end"
)


def user(broker, *rights):
    """Makes an ACL user, and returns the parameters that log in as it."""
    broker.call("ACL", "SETUSER", "scaler", "on", ">sesame", *rights)
    return {"username": "scaler", "passwordFromEnv": "PASSWORD"}


def with_password(deployment):
    deployment["spec"]["template"]["spec"]["containers"][0]["env"].append({"name": "PASSWORD", "value": "sesame"})
    return deployment


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_a_long_queue_costs_no_more_commands_than_a_short_one(broker, open_app, count, kind):
    app = open_app(kind)
    app.add("model")
    commands = {}
    for length in (100, 50_000):
        broker.call("EVAL", REPEAT_FIRST, 1, app.list_name, length - broker.call("LLEN", app.list_name))
        broker.call("CONFIG", "RESETSTAT")
        assert count(app.trigger()) == [length]
        commands[length] = broker.statistic("total_commands_processed")
    assert commands[50_000] <= commands[100] + 2 < 60
    assert broker.statistic("total_net_output_bytes") < 100_000


def test_all_four_types_cost_almost_nothing_at_rest(broker, open_app, start):
    manifests = []
    for kind in FRAMEWORKS:
        manifests += [shell_workload(name=kind.type, replicas=0), scaler(open_app(kind).trigger(), name=kind.type)]
    scaling = start(*manifests)
    reaches({kind.type: "Idle" for kind in FRAMEWORKS}, scaling.live.states)

    def commands_in_five_seconds():
        broker.call("CONFIG", "RESETSTAT")
        time.sleep(5)
        return broker.statistic("total_commands_processed")

    # After a start, Sidekiq's trigger waits out the heartbeat that may show a running job.
    until(lambda: commands_in_five_seconds() <= 4, "quiet")


@pytest.mark.parametrize("kind", FRAMEWORKS)
def test_no_key_is_written_but_celerys_mailbox(broker, open_app, start, kind):
    app = open_app(kind)
    login = user(
        broker, "+@all", "-@scripting", "-@admin", "+client|list", "+client|unblock", "%R~*", "~*pidbox*", "&*"
    )
    broker.set_length("extra", 2)
    triggers = app.trigger(**login), broker.trigger("extra", listLength="1")
    app.add("long")
    scaling = start(with_password(app.deployment()), scaler(*triggers))
    app.starts("long")
    broker.set_length("extra", 0)
    reaches([2, 1], scaling.counts)
    app.finish("long")
    scaling.rests()
    assert broker.call("ACL", "LOG") == []


def test_a_redis_trigger_that_may_not_look_scales_in_as_keda_does_and_says_so(bed, broker, open_app, start, spate):
    app = open_app(Rq)
    login = user(broker, "+llen", "+type", "+client|tracking", f"%R~{app.list_name}")
    scaling = start(with_password(app.deployment()), scaler(app.list_trigger(**login)))
    app.add("endless")
    app.starts("endless")
    scaling.rests()
    (warning,) = scaling.run.logs(msg="cannot see which workers are busy")
    assert "NOPERM" in warning["cause"]
    assert "cannot see which workers are busy, so a scale-in may interrupt a job" in scaling.explain()
    checked = spate.call("check", "--connect", "app.yaml")
    assert (checked.returncode, "cannot see which workers are busy" in checked.stdout) == (0, True)


def test_a_frameworks_own_type_holds_until_it_may_look(broker, open_app, start):
    app = open_app(Rq)
    login = user(broker, "+@all", "%R~*", "-smembers")
    scaling = start(with_password(app.deployment()), scaler(app.trigger(**login)))
    app.add("brief", seconds=0)
    app.finishes("brief")
    reaches(("Busy", 1), scaling.state)
    stays([1], scaling.counts)
    assert "cannot see which workers are busy, so it takes all of them to be" in scaling.explain()
    broker.call("ACL", "SETUSER", "scaler", "+smembers")
    scaling.rests()


def test_check_suggests_the_frameworks_type_and_warns_of_a_pattern(broker, check):
    def advice(list_name):
        problems = check(broker.trigger(list_name), flags=())["problems"]
        assert all(problem["severity"] == "warning" for problem in problems)
        return " ".join(f"{problem['cause']}; {problem['fix']}" for problem in problems)

    for kind in FRAMEWORKS:
        assert kind.type in advice(kind.list_format.format(kind.default_queue)).partition("; ")[2]
    assert "pattern" in advice("queue:*")
    assert advice("jobs") == ""

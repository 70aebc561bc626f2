"""Live state as JSON, on loopback only."""

import pytest

from support.manifests import as_yaml
from support.ports import free_port
from support.wait import reaches

MAILER = "objects/ScaledObject/default/mailer"


def test_the_list_is_searched_and_paged(start, worker, redis):
    redis.set_length(worker.key("mailer"), 2)
    live = start([*worker("mailer"), *worker("mail-sorter"), *worker("thumbs")]).live
    reaches({"mail-sorter": "Idle", "mailer": "Steady", "thumbs": "Idle"}, live.states)

    def names(query):
        page = live.get(f"objects?{query}")
        return page["total"], [row["name"] for row in page["items"]]

    assert names("q=MAIL") == (2, ["mail-sorter", "mailer"])
    assert names("q=default%2F+sort") == (1, ["mail-sorter"])
    assert names("offset=1&limit=1") == (3, ["mailer"])
    assert names("state=Idle&offset=1") == (2, ["thumbs"])
    assert names("state=trouble") == names("namespace=other") == names("kind=ScaledJob") == (0, [])
    assert live.get("objects?state=Idle")["states"] == {"Idle": 2, "Steady": 1}
    for query, cause in [("limit=1001", "from 0 to 1000"), ("offset=x", "whole number"), ("state=Odd", "no state")]:
        status, text = live.ask(f"/api/v1/objects?{query}")
        assert (status, cause in text) == (400, True)
    assert live.ask("/api/v1/objects/ScaledObject/default/nobody")[0] == 404


def test_an_object_has_its_readings_decisions_and_history(start, worker, redis):
    live = start(worker("mailer")).live
    reaches({"mailer": "Idle"}, live.states)
    redis.set_length(worker.key("mailer"), 3)
    reaches([3, 3, 3, 3], lambda: live.get(f"{MAILER}/history")["points"][-1][1:])
    mailer = live.get(MAILER)
    assert [mailer[field] for field in ("current", "wanted", "desired")] == [3, 3, 3]
    assert (mailer["reading"]["value"], mailer["reading"]["target"]) == (3, 1)
    assert mailer["explanation"]["summary"] == "At 3 replicas, which matches the load."
    assert mailer["triggers"][0]["text"].startswith("3 items, against a target of 1 a replica. Active. Read ")
    assert (mailer["decisions"][0]["from"], mailer["decisions"][-1]["to"]) == (0, 3)


def test_it_stays_on_without_the_dashboard_and_keeps_no_chart(start, worker):
    live = start(worker("mailer"), "--dashboard=false").live
    reaches({"mailer": "Idle"}, live.states)
    history = live.get(f"{MAILER}/history")
    assert (history["kept"], history["points"]) == (False, [])
    status, text = live.ask("/")
    assert status == 404 and "--dashboard=true" in text and "dashboard.enabled" in text


def test_only_reads_that_name_loopback_are_answered(start, worker):
    run = start(worker("mailer"))
    for host in ("localhost:1234", "[::1]:80", "127.0.0.1"):
        assert run.live.ask("/api/v1/info", host=host)[0] == 200
    for host in ("example.test", "localhost.example.test:80", "127.0.0.1.example.test"):
        assert run.live.ask("/api/v1/info", host=host)[0] == run.live.ask("/", host=host)[0] == 403
    assert run.live.ask("/api/v1/objects", method="DELETE")[0] == 405
    assert run.get("/api/v1/objects")[0] == 404


@pytest.mark.parametrize("host", [":", "0.0.0.0:", "[::]:", ""])
def test_other_addresses_are_refused(bed, spate, worker, host):
    result = spate.call("run", bed.write("app.yaml", as_yaml(*worker("mailer"))), f"--live-listen={host}{free_port()}")
    assert result.returncode == 1 and "must be a loopback address" in result.stderr


def test_a_chosen_port_that_is_taken_is_an_error_and_off_opens_none(bed, spate, start, worker):
    first = start(worker("mailer"))
    file = bed.write("app.yaml", as_yaml(*worker("mailer")))
    result = spate.call("run", file, f"--live-listen=localhost:{first.live.port}")
    assert result.returncode == 1 and "already in use" in result.stderr
    off = spate.run(file, "--live-listen=off")
    reaches(1, lambda: len(off.logs(msg="running")))
    assert not off.logs(msg="serving live state")

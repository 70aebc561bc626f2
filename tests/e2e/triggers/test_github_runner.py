"""The github-runner trigger: pages, ETags, Apps and rate limits."""

import time

from support.cloud import IMPATIENT, credentials, each_gives, scale, shows_none_of, slow_down
from support.queues import WatchedQueue
from support.servers.github import TOKEN
from support.stand_in import StandIn
from support.wait import until


def job(status="queued", *labels):
    return {"status": status, "labels": ["self-hosted", *labels]}


def test_counts_matching_jobs_on_every_page(scene, github):
    other_key, key = github.new_app_key(), github.new_app_key()
    last_run = [job("in_progress"), job("completed"), job("queued", "gpu"), job("queued", "GPU"), job("queued", "arm")]
    github.repos = {"a": {}, "b": {1: [job()]}, "c": {2: [job("queued", "arm")], 3: [job("queued", "arm")], 4: [job()]}}
    github.repos["c"][5] = last_run
    token = credentials(scene, "token", personalAccessToken=TOKEN)
    app = github.trigger(applicationID="7", installationID="8", repos="c")
    queue = WatchedQueue(scene, github.trigger() | token)
    each_gives(
        scene,
        plain=(github.trigger() | token, 3),
        gpu=(github.trigger(labels="gpu") | token, 5),
        app=(app | credentials(scene, "app", appKey=key), 2),
        forged=(app | credentials(scene, "forged", appKey=other_key), "cannot get the GitHub App's token: HTTP 401"),
        stale=(github.trigger() | credentials(scene, "stale", personalAccessToken="ghp_revoked"), "Bad credentials"),
        typo=(github.trigger(repos="d") | token, 'repository "d" does not exist'),
    )
    scene.reaches((2, 1, None), queue)
    assert len(github.tokens) == 2
    shows_none_of(scene, *github.tokens, key.splitlines()[1])


def test_pages_are_read_through_a_proxy_that_the_links_do_not_name(scene, github):
    github.repos = {"a": {}, "b": {}, "c": {run: [job()] for run in range(1, 4)}}
    with StandIn() as behind_the_proxy:
        github.own_url = behind_the_proxy.url
        scale(scene, github.trigger() | scene.authentication(personalAccessToken=TOKEN))
        scene.reaches(3)
        assert behind_the_proxy.connections == 0


def test_an_apps_login_gets_more_than_the_default_timeout(bare_scene, github):
    scene = bare_scene
    github.repos = {"a": {1: [job(), job()]}}
    slow_down(github)
    scene.start_spate(env=IMPATIENT)
    app = github.trigger(applicationID="7", installationID="8", repos="a")
    scale(scene, app | scene.authentication(appKey=github.new_app_key()))
    scene.reaches(2)


def test_an_unchanged_queue_costs_no_ration_and_a_spent_one_is_left_alone(scene, github):
    github.repos = {"a": {1: [job()], 2: [job()], 3: [job()]}}
    scale(scene, github.trigger() | scene.authentication(personalAccessToken=TOKEN), replicas=0)
    scene.reaches(3)
    billed, asked = github.billed, len(github.requests)
    until(lambda: len(github.requests) > asked + 14, "two more reads")
    assert (github.billed, scene.replicas()) == (billed, 3)

    github.repos = {"a": {}}
    scene.reaches(0)
    github.repos = {"a": {6: [job(), job()]}}
    scene.reaches(2)

    github.spent_until = int(time.time()) + 1800
    scene.tells("API rate limit exceeded")
    asked = len(github.requests)
    scene.stays((2, asked), lambda: (scene.replicas(), len(github.requests)))

"""The commands that reach the leading pod through the kubelet's port-forward."""

import re
from urllib.parse import urlsplit

import pytest

from support.live import ask
from support.wait import until


@pytest.fixture
def scene(scene):
    """With an object whose reading only the leader knows, and which needs no pod."""
    scene.deployment()
    scene.fill(3)
    scene.scaled_object(scene.list_trigger(activationListLength="10"))
    scene.reaches({"app": "BelowActivation"}, scene.live_states)
    return scene


def test_status_and_explain_show_live_readings(scene):
    scene.reaches(True, lambda: bool(re.search(r"app +3 +5 +0 +1 +BelowActivation", scene.ask("status"))))
    scene.reaches(True, lambda: "3 items, against a target of 5 a replica" in scene.ask("explain", "app"))


def test_a_watch_follows_the_reading(scene):
    watch = scene.spate.start("status", "--watch", f"--kubeconfig={scene.kubeconfig}").process
    scene.reaches(True, lambda: "BelowActivation" in watch.stdout())
    scene.fill(7)
    scene.reaches(True, lambda: bool(re.search(r"app +7 +5 ", watch.stdout())))


def test_the_dashboard_serves_its_page_and_the_leaders_objects(scene):
    dashboard = scene.spate.start("dashboard", f"--kubeconfig={scene.kubeconfig}").process
    port = urlsplit(until(dashboard.stdout, "URL").strip()).port
    assert "<html" in ask(port, "/")[1]
    view = f"/api/v1/objects/ScaledObject/{scene.namespace}/app"
    scene.reaches(True, lambda: "BelowActivation" in ask(port, view)[1])

"""The stand-in node, which other tests take on trust."""

from support.node import PENDING_LABEL


def test_new_pods_run_unless_labelled_pending(bare_scene):
    bare_scene.deployment(2, name="stuck", pod_labels={PENDING_LABEL: "true"})
    bare_scene.deployment(3)
    bare_scene.settles((3, 2), lambda: (bare_scene.pods("Running"), bare_scene.pods("Pending")))

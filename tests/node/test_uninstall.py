from one_node.web import Web, traffic


def test_no_slice_is_left_and_a_running_service_keeps_answering(scene, release):
    release.install(gateway=True)
    awake, asleep = Web(scene, "count", name="awake"), Web(scene, "wake", name="asleep")
    scene.patch({"spec": {"minReplicaCount": 1}}, name="awake")
    scene.reaches([2, 2], lambda: [len(web.gateway_addresses()) for web in (awake, asleep)])
    pod = awake.get()

    with traffic(awake) as answers:
        release.uninstall()
        scene.reaches({}, release.pods)
        scene.reaches([], lambda: awake.slices() + asleep.slices())
        answered = len(answers)
        scene.reaches(True, lambda: len(answers) > answered + 20)
    assert set(answers) == {pod}

"""Client libraries that are loaded at first use."""

import re

from support.spate import LOADED_LIBRARIES, ROOT


def test_the_list_for_packaging_is_what_the_code_loads():
    code = "".join(file.read_text() for file in (ROOT / "src").rglob("*.cpp"))
    assert dict(re.findall(r'LoadedLibrary \w+\("(.+)", "(.+)"\)', code)) == LOADED_LIBRARIES


def test_an_absent_library_fails_only_its_own_triggers_and_names_the_package(bare_scene, kafka):
    scene = bare_scene
    # A file that cannot be loaded hides the system's.
    hiding = scene.bed.write("libraries/librdkafka.so.1", "")
    scene.start_spate(env={"LD_LIBRARY_PATH": str(hiding.parent)})
    scene.deployment(1, name="consumer")
    kafka.put(30)
    scene.scaled_object(kafka.trigger(), name="consumer")
    scene.tells("needs librdkafka.so.1", "package librdkafka1", name="consumer")
    scene.deployment(0)
    scene.fill(15)
    scene.scaled_object()
    scene.reaches(3)

    hiding.unlink()
    scene.scaled_object(kafka.trigger(), name="later")
    scene.deployment(0, name="later")
    scene.reaches(3, lambda: scene.replicas("later"))
    assert "librdkafka.so.1" in scene.controller.libraries()

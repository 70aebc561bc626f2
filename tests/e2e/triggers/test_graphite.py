"""The graphite trigger."""

from support.cloud import each_gives


def test_reads_the_last_value_of_one_series(scene, graphite):
    for name, value in {"mail": 12.5, "print": 5, "idle": None}.items():
        graphite.record(name, value)

    def query(text, **metadata):
        defaults = {"serverAddress": graphite.url, "query": text, "queryTime": "-30min", "threshold": "5"}
        return {"type": "graphite", "metadata": defaults | metadata}

    each_gives(
        scene,
        app=(query("mail"), 3),
        function=(query("alias(scale(print, 2), 'a&b #c')"), 2),
        several=(query("{mail,print}"), "more than one series"),
        absent=(query("absent"), "no series"),
        idle=(query("idle"), "no value within queryTime"),
        ignored=(query("absent", ignoreNullValues="true"), 0),
    )
    graphite.record("mail", 0)
    scene.reaches(0)

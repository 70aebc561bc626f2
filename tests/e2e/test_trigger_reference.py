"""`spate triggers`, and the pages that it generates."""

import re

from support.manifests import as_yaml, keda_object
from support.spate import ROOT

DOCS = ROOT / "docs/reference"


def pages_in(folder):
    paths = [folder / "triggers.md", *folder.glob("triggers/*")]
    return {path.relative_to(folder): path.read_text() for path in paths}


def test_the_pages_are_up_to_date(spate, bed):
    assert spate.call("triggers", "--write-pages", bed.dir / "docs").returncode == 0
    assert pages_in(bed.dir / "docs") == pages_in(DOCS), "run `make docs`"


def test_every_link_in_the_pages_leads_to_a_heading():
    for path, text in pages_in(DOCS).items():
        for file, anchor in re.findall(r"\]\(([\w./-]+\.md)#?([\w-]*)\)", text):
            headings = re.findall(r"(?m)^#+ (.*)", (DOCS / path.parent / file).read_text())
            assert anchor in ["", *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings)], path


def test_the_index_says_of_each_type_how_it_was_tested(spate):
    index = spate.call("triggers", "--markdown").stdout
    rows = dict(re.findall(r"(?m)^\| \[?([a-z-]+)\S* \| (?:\d+ \w+)? \| ([^|]+) \|", index))
    assert set(rows.values()) == {"real server", "emulator", "stand-in", "not supported"}
    known = {"redis": "real server", "azure-queue": "emulator", "elasticsearch": "stand-in", "solr": "not supported"}
    assert known.items() <= rows.items()


def test_a_type_of_kedas_that_is_not_supported_is_refused_by_name(spate, bed):
    spec = {"scaleTargetRef": {"name": "app"}, "triggers": [{"type": "mssql", "metadata": {}}]}
    checked = spate.call("check", bed.write("app.yaml", as_yaml(keda_object("ScaledObject", "app", spec))))
    for result in [checked, spate.call("triggers", "mssql")]:
        said = result.stdout + result.stderr
        assert result.returncode == 1
        assert all(words in said for words in ['"mssql" is not supported', "metrics-api", "external"])
        assert "did you mean" not in said


def test_each_listed_type_is_described_and_has_a_section(spate):
    table = spate.call("triggers").stdout.split("\n\n")[0]
    types = [row.split()[0] for row in table.splitlines()[1:]]
    assert "redis" in types
    page = spate.call("triggers", "--markdown").stdout
    for name in types:
        text = spate.call("triggers", name).stdout
        assert "Tested on: " in text
        assert not re.search(r"\]\([\w./#:-]+\)|`|^\||\*\*\w", text, re.MULTILINE), f"{name} shows Markdown"
        assert f"\n## {name}\n" in page


def test_a_parameter_shows_its_type_default_and_places(spate):
    lines = spate.call("triggers", "redis").stdout.splitlines()
    assert "listName (text; required; from metadata)" in lines
    assert "password (secret; from metadata, env, auth)" in lines
    assert "spares running jobs (docs/guides/long-jobs.md)" in " ".join(lines)
    assert any(line.startswith("listLength (") and "default 5" in line for line in lines)


def test_a_table_keeps_its_columns_in_a_terminal(spate):
    assert '\n    jobs.#(state=="new")#|#\n      how many match\n' in spate.call("triggers", "metrics-api").stdout


def test_an_unknown_type_suggests_the_nearest(spate):
    result = spate.call("triggers", "reddis")
    assert result.returncode == 1
    assert 'did you mean "redis"?' in result.stderr

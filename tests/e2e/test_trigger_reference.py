"""`spate triggers`, and the page that it generates."""

from support.spate import ROOT


def test_the_page_is_up_to_date(spate):
    page = (ROOT / "docs/triggers.md").read_text()
    assert spate.call("triggers", "--markdown").stdout == page, "run `make docs`"


def test_each_listed_type_is_described_and_has_a_section(spate):
    table = spate.call("triggers").stdout.split("\n\n")[0]
    types = [row.split()[0] for row in table.splitlines()[1:]]
    assert "redis" in types
    page = spate.call("triggers", "--markdown").stdout
    for name in types:
        assert "Tested on: " in spate.call("triggers", name).stdout
        assert f"\n## {name}\n" in page


def test_a_parameter_shows_its_type_default_and_places(spate):
    lines = spate.call("triggers", "redis").stdout.splitlines()
    assert "listName (text; required; from metadata)" in lines
    assert "password (secret; from metadata, env, auth)" in lines
    assert any(line.startswith("listLength (") and "default 5" in line for line in lines)


def test_an_unknown_type_suggests_the_nearest(spate):
    result = spate.call("triggers", "reddis")
    assert result.returncode == 1
    assert 'did you mean "redis"?' in result.stderr

"""`spate completion`, in the real shells."""

import os
import pty
import select
import shlex
import subprocess

import pytest

from support.wait import until

# What is typed, and what Tab makes of it.
LINES = [
    ("spate simu", "spate simulate"),
    ("spate simulate --cha", "spate simulate --chart"),
    ("spate simulate --pace ke", "spate simulate --pace keda"),
    ("spate check -o j", "spate check -o json"),
    ("spate check --output=j", "spate check --output=json"),
    ("spate check --strict uniq", "spate check --strict unique.yaml"),
    ("spate simulate --load uniq", "spate simulate --load unique.yaml"),
    ("spate completion fi", "spate completion fish"),
    ("spate brake show --kubec", "spate brake show --kubeconfig"),
    ("spate brake sho", "spate brake show"),
]


@pytest.fixture
def script(spate, bed):
    bed.write("unique.yaml", "")
    return lambda shell: bed.write(f"completion.{shell}", spate.call("completion", shell).stdout)


@pytest.mark.parametrize(
    ("command", "setup"),
    [(["bash", "--norc", "-i"], ":"), (["zsh", "-f", "-i"], "autoload -U compinit; compinit -u -D")],
    ids=["bash", "zsh"],
)
def test_tab_completes(bed, script, command, setup):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": str(bed.dir)}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    typed = bed.write("typed", "")

    def send(text, lines):
        def done():
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 65536)
            return len(typed.read_text().splitlines()) == lines

        os.write(ours, text.encode())
        until(done, f"the shell to take {text!r}")

    with subprocess.Popen(command, cwd=bed.dir, env=environment, start_new_session=True, **streams) as shell:
        try:
            send(f'{setup}; source {script(command[0])}; spate() {{ echo "spate $*" >>typed; }}; spate ready\n', 1)
            for count, (line, _) in enumerate(LINES, 2):
                send(f"{line}\t\n", count)
        finally:
            shell.kill()
            os.close(ours)
            os.close(theirs)
    assert [line.rstrip("=") for line in typed.read_text().splitlines()[1:]] == [whole for _, whole in LINES]


def test_fish_offers_the_same(bed, script):
    asks = "; ".join(f"complete -C {shlex.quote(line)}" for line, _ in LINES)
    command = ["fish", "--no-config", "-c", f"function spate; end; source {script('fish')}; {asks}"]
    environment = {"PATH": os.environ["PATH"], "HOME": str(bed.dir)}
    result = subprocess.run(command, cwd=bed.dir, env=environment, capture_output=True, text=True, timeout=60)
    offered = [line.split("\t")[0] for line in result.stdout.splitlines()]
    assert (offered, result.stderr) == ([whole.split()[-1] for _, whole in LINES], "")

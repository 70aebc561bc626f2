"""`scripts/node up`: keeps a cluster until it is interrupted. The argument is the file in which to say where it is."""

import contextlib
import os
import signal
import sys
from pathlib import Path

from one_node.cluster import start_cluster
from support.run import Run

# SIGTERM then does what Ctrl-C does, so that this process outlasts those that it started.
signal.signal(signal.SIGTERM, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
    run = Run.begin()
    stack.callback(run.leave)
    bed = run.new_bed("cluster")
    print(f"Starting the cluster. Its logs are in {bed.dir}.", flush=True)
    start_cluster(bed)
    Path(sys.argv[1]).write_text(f"{os.getpid()} {bed.dir}\n")
    print("The node is ready. `make node-test` and `scripts/node run` use it until you press Ctrl-C.", flush=True)
    signal.pause()

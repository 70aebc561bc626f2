"""A network with nothing on it but a name server and a web server, for `spate run`. No query can leave it.

Run as a program, in new user, mount and network namespaces, it sets them up and then becomes the given command.
"""

import fcntl
import functools
import http.server
import os
import socket
import struct
import subprocess
import sys
import threading

# As in a pod. Only `metrics.shop.svc.test` and `new.shop.svc.test` exist, and names that hold "hung" get no answer.
RESOLV_CONF = "nameserver 127.0.0.1\nsearch shop.svc.test svc.test\noptions ndots:5\n"
KNOWN = {b"metrics.shop.svc.test", b"new.shop.svc.test"}
HOSTS = "127.0.0.1 localhost pinned.test\n"
ENTER = ["unshare", "--map-root-user", "--mount", "--net", sys.executable, __file__]


def serve_names(server: socket.socket) -> None:
    while True:
        query, client = server.recvfrom(512)
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size])
            at += 1 + size
        name = b".".join(labels)
        if b"hung" in name:
            continue
        has_address = name in KNOWN and query[at + 2] == 1
        header = query[:2] + struct.pack("!5H", 0x8180 if name in KNOWN else 0x8183, 1, has_address, 0, 0)
        record = struct.pack("!3HIH", 0xC00C, 1, 1, 30, 4) + socket.inet_aton("127.0.0.1")
        server.sendto(header + query[12 : at + 5] + (record if has_address else b""), client)


def main() -> None:
    set_interface_flags, up = 0x8914, 1
    with socket.socket() as control:
        fcntl.ioctl(control, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    for name, text in {"resolv.conf": RESOLV_CONF, "hosts": HOSTS, "nsswitch.conf": "hosts: files dns\n"}.items():
        with open(name, "w") as file:
            file.write(text)
        subprocess.run(["mount", "--bind", name, f"/etc/{name}"], check=True)
    names = socket.socket(type=socket.SOCK_DGRAM)
    # The default buffer holds under 300 queries, so a burst would lose healthy ones whenever this process is slow.
    names.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    names.bind(("127.0.0.1", 53))
    pages = functools.partial(http.server.SimpleHTTPRequestHandler, directory=".")
    web = http.server.ThreadingHTTPServer(("127.0.0.1", 80), pages)
    if os.fork() == 0:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        threading.Thread(target=serve_names, args=[names]).start()
        web.serve_forever()
    os.execv(sys.argv[1], sys.argv[1:])


if __name__ == "__main__":
    main()

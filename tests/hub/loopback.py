"""Importing this confines the process to the mock Hub."""

import os
import sys
from urllib.parse import urlsplit

MOCK = urlsplit(os.environ["HF_ENDPOINT"])
assert MOCK.hostname == "127.0.0.1"


def refuse_other_hosts(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        address = arguments[1] if event == "socket.connect" else arguments
        if tuple(address[:2]) != (MOCK.hostname, MOCK.port):
            raise SystemExit(f"a test tried to reach {address}")


sys.addaudithook(refuse_other_hosts)

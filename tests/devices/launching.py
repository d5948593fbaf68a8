"""Starting real processes, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
TORCHRUN = ["torch.distributed.run", "--master_addr=127.0.0.1"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def launch(*commands, **variables):
    """Runs the modules side by side, and gives all that they wrote to stdout and to stderr."""
    environment = (
        os.environ
        | variables
        | {
            "CUDA_VISIBLE_DEVICES": "",
            "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
            "HF_HUB_OFFLINE": "1",
            "OMP_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join([str(HERE.parent), os.environ.get("PYTHONPATH", str(HERE))]),
        }
    )
    options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    running = [subprocess.Popen([sys.executable, "-m", *map(str, command)], **options) for command in commands]
    try:
        stdout, stderr = map("".join, zip(*(each.communicate(timeout=400) for each in running), strict=True))
    finally:
        for each in running:
            each.terminate()
    assert [each.returncode for each in running] == [0] * len(running), stderr
    return stdout, stderr

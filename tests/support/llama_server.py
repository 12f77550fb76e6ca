"""llama.cpp's server on loopback."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx


@contextmanager
def serving(program, file, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", file, "--host", "127.0.0.1", "--port", str(port), "--jinja", *options]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while True:
                assert process.poll() is None, "llama-server has ended"
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.1)
            yield client
        finally:
            process.kill()

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import asradapt


@pytest.fixture(scope="package")
def run_server(vosk_model):
    """A context manager that serves on a free loopback port, and yields "host:port"."""

    @contextmanager
    def serve_in_thread(profile=None, **options):
        stop, ports = threading.Event(), queue.Queue()
        options = {"port": 0, "model": vosk_model, "on_ready": ports.put, "stop": stop} | options
        with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
            patch.setenv("no_proxy", "127.0.0.1")
            patch.delenv("ASRADAPT_API_KEY", raising=False)
            server = pool.submit(asradapt.serve, profile, **options)
            server.add_done_callback(lambda _: ports.put(None))
            try:
                yield f"127.0.0.1:{ports.get() or server.result()}"
            finally:
                stop.set()
            server.result()

    return serve_in_thread

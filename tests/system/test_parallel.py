import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from asradapt.system.parallel import get_cpu_count, map_in_processes

requires_fork = pytest.mark.skipif(
    sys.platform != "linux" or get_cpu_count() < 2, reason="does not fork"
)
SCRIPT_PREAMBLE = """
import itertools, os, signal, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
from asradapt.errors import AsradaptError
from asradapt.system.parallel import map_in_processes
"""


def build_command(code):
    """Each case has its own process, as threads that other tests leave would forbid the fork."""
    return [sys.executable, "-c", SCRIPT_PREAMBLE + code]


def run_script(code):
    return subprocess.check_output(build_command(code), text=True, timeout=60).strip()


@requires_fork
def test_results_come_in_order_from_other_processes_and_items_are_read_lazily():
    code = """
results = map_in_processes(lambda n: (n * n, os.getpid()), itertools.count())
squares, pids = zip(*itertools.islice(results, 50))
print(list(squares), os.getpid() in pids)
"""
    assert run_script(code) == f"{[n * n for n in range(50)]} False"


@requires_fork
@pytest.mark.parametrize(
    ("failure", "message"),
    [("raise AsradaptError('bad item')", "bad item"), ("os._exit(9)", "was killed")],
)
def test_worker_failure_reaches_the_caller(failure, message):
    code = f"""
def task(n):
    if n == 5:
        {failure}
try:
    list(map_in_processes(task, range(20)))
except AsradaptError as error:
    print(error)
"""
    assert message in run_script(code)


@requires_fork
def test_workers_end_when_their_parent_is_killed():
    code = "for _ in map_in_processes(time.sleep, itertools.repeat(0.01)): print(flush=True)"
    with subprocess.Popen(build_command(code), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        process.communicate(timeout=60)  # the pipe stays open while any worker lives
    assert process.returncode == -signal.SIGKILL


@requires_fork
def test_ctrl_c_does_not_wait_for_long_tasks():
    code = "list(map_in_processes(lambda n: (print(flush=True), time.sleep(90)), range(2)))"
    with subprocess.Popen(build_command(code), stdout=subprocess.PIPE) as process:
        process.stdout.read(2)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGINT


def test_a_threaded_program_is_not_forked():
    with ThreadPoolExecutor(1) as pool:
        pids = pool.submit(set, map_in_processes(lambda _: os.getpid(), range(9))).result()
    assert pids == {os.getpid()}


@requires_fork
@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("import numpy; numpy.ones((500, 500)) @ numpy.ones((500, 500))", "forked"),
        ("import polars; polars.Series(range(10**5)).sort()", "serial"),
    ],
)
def test_native_threads_never_cause_a_fork_warning(setup, expected):
    code = f"""
os.environ["OPENBLAS_NUM_THREADS"] = "2"
import warnings
{setup}
with warnings.catch_warnings(record=True, action="always", category=DeprecationWarning) as caught:
    pids = set(map_in_processes(lambda _: os.getpid(), range(4)))
print("serial" if os.getpid() in pids else "forked", len(caught))
"""
    assert run_script(code) == f"{expected} 0"

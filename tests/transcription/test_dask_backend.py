import socket
import threading
import time

import distributed
import psutil
import pytest

import asradapt


def test_a_batch_survives_a_killed_worker(
    tmp_path, write_wav, phrase, vosk_model, baseline_recognizer
):
    for number in range(6):
        write_wav(tmp_path / "in" / f"{number}.wav", phrase)
    (tmp_path / "in" / "empty.wav").touch()
    output_directory, killed_pids = tmp_path / "out", []
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}

    def kill_busy_worker():
        while not killed_pids and not finished.is_set():
            busy = [worker for worker in cluster.scheduler.workers.values() if worker.processing]
            if busy and list(output_directory.glob("*.txt")):
                killed_pids.append(busy[0].pid)
                psutil.Process(busy[0].pid).kill()
            time.sleep(0.01)

    finished = threading.Event()
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        threading.Thread(target=kill_busy_worker, daemon=True).start()
        try:
            with pytest.raises(asradapt.AsradaptError, match="empty.wav") as raised:
                address = cluster.scheduler_address
                asradapt.transcribe(
                    tmp_path / "in",
                    output=output_directory,
                    spoken=True,
                    model=vosk_model,
                    cluster=address,
                )
        finally:
            finished.set()
    assert killed_pids
    assert len(raised.value.failures) == 1
    expected = "".join(
        f"{utterance.text}\n" for utterance in baseline_recognizer.recognize([phrase])
    )
    assert [file.read_text() for file in output_directory.glob("*.txt")] == [expected] * 6


def test_an_address_with_no_scheduler_is_named(nbest_file, monkeypatch):
    monkeypatch.setattr("asradapt.transcription.dask_backend.CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for port in (unused.getsockname()[1], "port"):
            with pytest.raises(asradapt.AsradaptError, match="dask scheduler"):
                asradapt.transcribe(nbest_file("a", "hello"), cluster=f"tcp://127.0.0.1:{port}")

"""A microphone without a sound card, for tests and benchmarks: a private PulseAudio server."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Microphone:
    env: dict[str, str]  # a process with this environment has it as its default input
    server: subprocess.Popen

    def play_audio(self, pcm: bytes) -> None:
        """Play 16 kHz mono PCM into it, in real time."""
        command = ["paplay", "--device=mic", "--raw", "--rate=16000", "--channels=1"]
        subprocess.run([*command, "--latency-msec=500"], input=pcm, env=self.env, check=True)

    def unplug(self) -> None:
        self.server.kill()


@contextmanager
def start_private_microphone() -> Iterator[Microphone]:
    with tempfile.TemporaryDirectory() as name:  # a socket's path must be short
        home = Path(name)
        (home / ".asoundrc").write_text('pcm.!default { type pulse; device "mic.monitor" }\n')
        env = os.environ | {"HOME": name, "XDG_RUNTIME_DIR": name, "XDG_CONFIG_HOME": name}
        env["PULSE_SERVER"] = f"unix:{home / 'socket'}"
        env["DBUS_SESSION_BUS_ADDRESS"] = env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={name}/none"
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--log-target=null"]
        for module in (
            "module-null-sink sink_name=mic rate=48000 norewinds=1",
            f"module-native-protocol-unix auth-anonymous=1 socket={home / 'socket'}",
        ):
            command += ["--load", module]
        with subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) as server:
            try:
                while not (home / "socket").exists():
                    if server.poll() is not None:
                        raise RuntimeError("pulseaudio did not start")
                    time.sleep(0.02)
                yield Microphone(env, server)
            finally:
                server.kill()

"""Loading a new recognizer in the background whenever the profile is retrained."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from asradapt.errors import AsradaptError
from asradapt.profile.manifest import MANIFEST
from asradapt.profile.store import Profile
from asradapt.recognition.recognizer import Recognizer

log = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.5


@contextmanager
def watch_profile(recognizer: Recognizer) -> Iterator[queue.SimpleQueue[Recognizer]]:
    """Yield a queue that receives a recognizer for each new version of `recognizer.profile`."""
    recognizers: queue.SimpleQueue[Recognizer] = queue.SimpleQueue()
    closed, options = threading.Event(), recognizer.options

    def poll_profile(profile: Profile) -> None:
        last_modified_ns = None
        while not closed.wait(POLL_INTERVAL_S):
            try:
                modified_ns = (profile.path / MANIFEST).stat().st_mtime_ns
            except OSError:  # `train` is swapping the directory
                continue
            if modified_ns == last_modified_ns:
                continue
            last_modified_ns = modified_ns
            try:
                latest = Profile.load(profile.path)
                if latest.manifest != profile.manifest:
                    recognizers.put(Recognizer(profile := latest, options))
            except (AsradaptError, OSError) as error:
                log.warning("Keeping the previous profile: %s", error)

    if recognizer.profile:
        threading.Thread(target=poll_profile, args=(recognizer.profile,), daemon=True).start()
    del recognizer  # so that its models are freed once it is replaced
    try:
        yield recognizers
    finally:
        closed.set()

"""Caching arrays that are derived from a profile. Cached arrays are memory-mapped."""

from collections.abc import Callable
from functools import cache

from asradapt.errors import AsradaptError
from asradapt.system.arrays import load_arrays, save_arrays
from asradapt.system.cache import get_or_build_entry


def load_cached_record[Record](
    record_type: type[Record], inputs: object, build: Callable[[], Record], *, profile_key: str
) -> Record:
    """Return the dataclass of arrays that `build` computes, from the cache if it is usable."""
    build = cache(build)  # saving may fail after the record is built
    try:
        entry = get_or_build_entry(
            "mixture",
            (record_type.__name__, inputs),
            lambda directory: save_arrays(build(), directory),
            profile_key=profile_key,
        )
        return load_arrays(record_type, entry)
    except OSError, AsradaptError:  # a read-only or full cache; `build` raises other errors again
        return build()

"""Processing long arrays in batches, for lower memory use and better cache locality."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

BATCH_SIZE = 1 << 17


def split_batches(length: int, batch_size: int = BATCH_SIZE) -> list[slice]:
    return [slice(start, min(start + batch_size, length)) for start in range(0, length, batch_size)]


def group_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], group_size: int
) -> Iterator[Iterator[Item]]:
    """Yield runs of `items` of about `group_size` in all. Consume each before the next."""
    total = 0

    def get_group_index(item: Item) -> int:
        nonlocal total
        start, total = total, total + get_size(item)
        return start // group_size

    return (group for _, group in groupby(items, get_group_index))

"""Shares each machine's devices out among the workers of a Dask cluster."""

from collections import Counter
from typing import Any

from ._device import set_default_device


def _choose(device: str | None, ranks: dict[str, int], dask_worker: Any) -> tuple[int | None, str]:
    chosen = set_default_device(device, rank=ranks[dask_worker.address])
    return chosen.index, chosen.name


def share_devices(client: Any, device: str | None = None) -> dict[str, tuple[int | None, str]]:
    """Gives each worker process a default device. Those on one machine take turns at its devices.

    Call it again if workers join or restart.

    Args:
        client: A `distributed.Client`.
        device: A request as for `get_device`, such as "gpu".

    Returns:
        The index and the name of the device of each worker, by its address.
    """
    hosts = client.run(lambda dask_worker: dask_worker.ip)
    seen: Counter[str] = Counter()
    ranks = {}
    for address, host in sorted(hosts.items()):
        ranks[address] = seen[host]
        seen[host] += 1
    return dict(client.run(_choose, device, ranks, workers=list(ranks)))

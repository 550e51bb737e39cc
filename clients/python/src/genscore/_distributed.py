"""This process's shard of a run's steps under torch.distributed.

No collective call is made, because a script in which only some ranks log would deadlock.
"""

import os
import sys
import uuid
import warnings
import weakref
from collections.abc import Mapping
from typing import Any

from ._errors import RunWarning

# The launch id of each process group. Rank 0 hosts the group's store, and may exit before the others log.
_launch_ids: weakref.WeakKeyDictionary[Any, str | None] = weakref.WeakKeyDictionary()


def get_rank_members() -> dict[str, Any]:
    """Returns the request members that identify this rank, or none outside a group of several processes."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return {}
    if distributed.get_world_size() == 1:
        return {}
    group = distributed.group.WORLD
    if group not in _launch_ids:
        _launch_ids[group] = _share_launch_id(distributed)
    return {
        "shard": distributed.get_rank(),
        "world_size": distributed.get_world_size(),
        "launch_id": _launch_ids[group],
    }


def add_rank_members(members: Mapping[str, Any], rank_members: Mapping[str, Any]) -> dict[str, Any]:
    """Makes a request for a run's step this rank's shard of it, unless the caller has passed `shard`."""
    if members.get("run") is None or "shard" in members:
        return dict(members)
    return {**rank_members, **members}


def _share_launch_id(distributed: Any) -> str | None:
    """Returns an id that all ranks of this launch share, so that shards from before a restart are not joined."""
    key = "genscore/launch_id/" + os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    try:
        # compare_set returns the first writer's value, and waits for no other rank.
        launch_id: bytes = distributed.distributed_c10d._get_default_store().compare_set(key, "", uuid.uuid4().hex)
    except RuntimeError as error:
        warnings.warn(
            f"the store of torch.distributed does not answer ({error}), so this rank's samples may not be joined with "
            "those of the other ranks; call client.run before rank 0 exits",
            RunWarning,
            stacklevel=1,
        )
        return None
    return launch_id.decode()

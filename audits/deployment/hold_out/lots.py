"""Who is held out: a lot that each person's id and the saved policy fix, on any machine and in any file."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from audits.deployment.saved import SavedPolicy

_AT_ONCE = 50_000


def draw_lots(policy: SavedPolicy, ids: pd.Series[str]) -> np.ndarray:
    """A number from 0 to 1 for each id. Those below a share are held out, so a larger share keeps them all.

    It is the first 53 bits of the SHA-256 of the audited data's checksum, the threshold and the id, joined by colons.
    Stored policies rely on this, so it must never change.
    """
    start = f"{policy.calibration.sha256}:{policy.threshold!r}:"

    def batches() -> Iterator[np.ndarray]:
        for first in range(0, len(ids), _AT_ONCE):
            people = ids.iloc[first : first + _AT_ONCE].tolist()
            digests = b"".join([hashlib.sha256((start + person).encode()).digest() for person in people])
            yield np.frombuffer(digests, ">u8")[::4] >> 11

    return np.asarray(np.concatenate(list(batches())) / 2**53)

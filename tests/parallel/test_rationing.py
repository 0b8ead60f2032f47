import threading

import pytest

from cutis.parallel import threads
from cutis.parallel.threads import SHARED_BYTES, within_memory


@pytest.mark.parametrize(("bytes_each", "at_once"), [(SHARED_BYTES // 2, 2), (2 * SHARED_BYTES, 1)])
def test_only_as_many_run_at_once_as_fit(monkeypatch, bytes_each, at_once):
    monkeypatch.setattr(threads, "core_count", lambda: 8)
    running, counts, together = set(), [], threading.Barrier(at_once, timeout=60)

    def work(item):
        running.add(item)
        together.wait()
        threading.Event().wait(0.01)  # Lets the others start, if they may.
        counts.append(len(running))
        running.remove(item)
        return -item

    assert within_memory(work, range(8), bytes_each) == [-item for item in range(8)]
    assert max(counts) == at_once

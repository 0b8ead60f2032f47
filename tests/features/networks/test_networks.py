import shutil

import numpy as np

from cutis.features.networks import onnx_export, runtime
from cutis.storage import atomic


def test_a_network_that_another_run_made_first_stays_in_place(tmp_path, monkeypatch):
    """That run may be reading it, and on NFS this one may not even see it yet."""
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path))
    monkeypatch.setattr(onnx_export, "export", lambda _, __, graph, ___: graph.write_text("graph"))
    monkeypatch.setattr(runtime, "OnnxNetwork", lambda _, locate: locate().content)
    folder = tmp_path / "networks" / runtime.settings_key(("raced",), "int8")

    def overtaken(scratch):
        shutil.copytree(scratch, folder)
        (folder / "first").touch()

    monkeypatch.setattr(atomic, "_flush", overtaken)
    graph = runtime.open_network(("raced",), "int8", lambda: None, np.zeros(1))
    assert graph.with_name("first").exists()
    assert list(folder.parent.iterdir()) == [folder]

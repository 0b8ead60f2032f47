import shutil

import numpy as np

from cutis import files
from cutis.features import export, networks


def test_a_network_that_another_run_made_first_stays_in_place(tmp_path, monkeypatch):
    """That run may be reading it, and on NFS this one may not even see it yet."""
    monkeypatch.setenv("CUTIS_CACHE", str(tmp_path))
    monkeypatch.setattr(export, "export", lambda _, __, graph, ___: graph.write_text("graph"))
    monkeypatch.setattr(networks, "OnnxNetwork", lambda locate: locate())
    folder = tmp_path / "networks" / networks.settings_key(("raced",), "int8")

    def overtaken(scratch):
        shutil.copytree(scratch, folder)
        (folder / "first").touch()

    monkeypatch.setattr(files, "_flush", overtaken)
    graph = networks.open_network(("raced",), "int8", lambda: None, np.zeros(1))
    assert graph.with_name("first").exists()
    assert list(folder.parent.iterdir()) == [folder]

"""Reading a release with pandas: its rows, which files exist, its labels and its groups."""

import pandas as pd


def load(table):
    cases = pd.read_csv(table, dtype=str)
    folder = table.parent / "train-image" / "image"
    cases["path"] = [folder / f"{name}.jpg" for name in cases["isic_id"]]
    cases = cases[[path.exists() for path in cases["path"]]]
    return cases.assign(
        melanoma=cases["iddx_2"].str.contains("Melanoma"), group=cases["patient_id"].factorize()[0]
    )

"""The usual pandas scripts."""

import pandas as pd


def load(table):
    """A release's rows, which files exist, its labels and its groups."""
    cases = pd.read_csv(table, dtype=str)
    folder = table.parent / "train-image" / "image"
    cases["path"] = [folder / f"{name}.jpg" for name in cases["isic_id"]]
    cases = cases[[path.exists() for path in cases["path"]]]
    return cases.assign(
        melanoma=cases["iddx_2"].str.contains("Melanoma"), group=cases["patient_id"].factorize()[0]
    )


def by_lesion(photos):
    """A row of numbers for each lesion: the `score` of each modality, then its covariates."""
    scores = photos.pivot_table("score", "lesion_id", "modality")
    facts = photos.groupby("lesion_id")[["age_approx", "sex", "anatom_site_general"]].first()
    numbers = scores.join(pd.get_dummies(facts, dtype=float))
    return numbers.fillna(numbers.mean())

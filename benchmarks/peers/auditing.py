"""cleanvision's search for exact and near duplicates, among the images beside a table."""

import os

from cleanvision import Imagelab


def duplicates(folder):
    kinds = ("exact_duplicates", "near_duplicates")
    lab = Imagelab(data_path=str(folder), verbose=False)
    cores = len(os.sched_getaffinity(0))
    lab.find_issues({kind: {} for kind in kinds}, n_jobs=cores, verbose=False)
    return [files for kind in kinds for files in lab.info[kind]["sets"]]

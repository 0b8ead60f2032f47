"""The starter's retakes and heat maps: python benchmarks/starter.py DATA

These photos were trained on, so this measures the rules and the maps, not accuracy.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
import sklearn.datasets
from PIL import Image, ImageFilter

import cutis
from cutis.evaluation.metrics import auc
from cutis.features.frames import frame_box
from cutis.model.heat_maps import features_and_heat
from cutis.parallel.threads import in_parallel

PER_TONE, MASKS, DELETED = 48, 80, 26


def retakes(model, data):
    milk = cutis.load_dataset(data / "milk10k")
    tones = milk.column("skin_tone_class").replace({"0": "0 or 1", "1": "0 or 1"})
    for tone, photos in milk.cases["content"].groupby(tones):
        report(f"MILK10k, skin tone {tone}", model, list(photos[:PER_TONE]))
    bundled = [
        Path(skimage.data.__file__).parent,
        Path(sklearn.datasets.__file__).parent / "images",
    ]
    others = [f for folder in bundled for f in folder.iterdir() if f.suffix in (".png", ".jpg")]
    report("Everyday and scientific pictures", model, others)
    fields = [*(data / "skin_he").glob("*.jpg")]
    for name in ("consep", "wsss4luad"):
        fields += sorted((data / name / "images").iterdir())[::7][:12]
    report("Histology", model, fields)
    photos = [Image.open(path) for path in milk.cases["content"][::40]]
    report("Blurred by 8 px", model, [p.filter(ImageFilter.GaussianBlur(8)) for p in photos])
    report("Darkened to 15%", model, [p.point(lambda level: 0.15 * level) for p in photos])


def report(title, model, pictures):
    decisions = model.screen(pictures)["decision"]
    print(f"{title}: {(decisions == 'retake').sum()} of {len(decisions)} retake", flush=True)


def heat_of_one(model, path, mask_path):
    photo = Image.open(path)
    box, heat = frame_box(photo), features_and_heat(model, photo)[1].cells[..., 0]
    lesion = Image.open(mask_path).convert("L").resize(heat.shape, Image.Resampling.BOX, box=box)
    inside = (np.asarray(lesion) > 127).ravel()

    def without(cells):
        stencil = np.isin(np.arange(heat.size), cells).reshape(heat.shape)
        size = (box[2] - box[0], box[3] - box[1])
        patched = photo.copy()
        blurred = photo.crop(box).filter(ImageFilter.GaussianBlur(40))
        patched.paste(blurred, box, Image.fromarray(stencil).resize(size))
        return model.learner.predict_proba([model.features(patched)])[0, 0]

    hottest = np.argsort(-heat.ravel())[:DELETED]
    return {
        "p": model.learner.predict_proba([model.features(photo)])[0, 0],
        "p without the hottest tenth": without(hottest),
        "p without a random tenth": without(
            np.random.default_rng(0).permutation(heat.size)[:DELETED]
        ),
        "hottest patch is on the lesion": inside[hottest[0]],
        "share of patches on the lesion": inside.mean(),
        "AUC of heat for the lesion": auc(inside.astype(float), heat.ravel()),
    }


def heat_maps(model, data):
    ham = cutis.load_dataset(data / "ham10000").cases
    ham["mask"] = [
        data / "ham10000" / "masks" / f"{name}_segmentation.png" for name in ham["image"]
    ]
    ham = ham[ham["mask"].map(Path.exists)]
    cases = ham.groupby(ham["diagnosis"] == "melanoma").head(MASKS // 2)
    pairs = list(zip(cases["content"], cases["mask"], strict=True))
    rows = pd.DataFrame(in_parallel(lambda pair: heat_of_one(model, *pair), pairs))
    by_kind = rows.groupby(np.where(cases["diagnosis"] == "melanoma", "melanoma", "other"))
    print(by_kind.mean().assign(images=by_kind.size()).T.round(3))


if __name__ == "__main__":
    retakes(cutis.load_model(), Path(sys.argv[1]))
    heat_maps(cutis.load_model(), Path(sys.argv[1]))

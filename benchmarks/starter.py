"""The starter's retakes, nuisances and heat maps: python benchmarks/starter.py DATA [MODEL]

The shipped starter was trained on these photos, so this measures its rules and its steadiness,
not its accuracy. The nuisances are drawn here, differently from those that it trained with.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import skimage.data
import sklearn.datasets
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import cutis
from cutis.model.heat_maps import features_and_heat

PHOTOS, PER_TONE, MASKS = 200, 48, 80


def with_hair(photo, rng):
    large = photo.resize((2 * photo.width, 2 * photo.height))
    pen, t = ImageDraw.Draw(large), np.linspace(0, 1, 30)[:, None]
    for start, bend, end in rng.uniform(-0.2, 1.2, (30, 3, 2)) * large.size:
        curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end
        pen.line(curve.ravel().tolist(), (35, 25, 20), max(large.width // 300, 2))
    return large.reduce(2)


def with_ruler(photo, rng):
    photo, top = photo.copy(), round(photo.height * rng.uniform(0.8, 0.87))
    pen = ImageDraw.Draw(photo)
    pen.rectangle((0, top, *photo.size), (245, 245, 235))
    for k, at in enumerate(range(5, photo.width, photo.width // 50)):
        pen.line((at, top, at, top + photo.height / (30 if k % 5 else 15)), "black", 2)
    return photo


NUISANCES = {
    "hair": with_hair,
    "a ruler": with_ruler,
    "a white border": lambda photo, _: ImageOps.expand(photo, photo.width // 10, "white"),
    "256 px": lambda photo, _: ImageOps.contain(photo, (256, 256)),
}


def nuisances(model, files, is_melanoma):
    """What each nuisance changes, and how far float32 agrees with int8."""
    photos, rng = [Image.open(file).convert("RGB") for file in files], np.random.default_rng(0)
    plain = model.screen(photos)["decision"].to_numpy()
    referred = is_melanoma & (plain == "refer")
    print(f"  as they are: {(plain == 'retake').sum()} of {len(plain)} retake", flush=True)
    for name, add in NUISANCES.items():
        changed = model.screen([add(photo, rng) for photo in photos])["decision"].to_numpy()
        print(
            f"  with {name}: {(changed == 'retake').sum()} retake; "
            f"{(changed[referred] == 'routine').sum()} of {referred.sum()} referred melanomas "
            f"routine; {(plain == 'routine').sum()} routine before, {(changed == 'routine').sum()} "
            "after",
            flush=True,
        )
    exact = replace(model, extractor=replace(model.extractor, precision="float32"))
    print(f"  at float32: {(exact.screen(photos)['decision'] != plain).sum()} decisions differ")


def by_modality(model, milk):
    for kind, cases in milk.cases.groupby(milk.column("image_type")):
        chosen = cases.groupby(cases["diagnosis"] == "melanoma").head(PHOTOS // 2)
        print(f"MILK10k, {kind}")
        nuisances(model, chosen["content"], (chosen["diagnosis"] == "melanoma").to_numpy())


def bare_skin(data):
    """Corners of PAD-UFES-20's smartphone photos that their masks leave clear."""
    for mask_file in sorted((data / "pad_ufes_20" / "masks").iterdir())[::3]:
        name = mask_file.stem.removesuffix("_mask")
        photo = Image.open(next((data / "pad_ufes_20" / "images").glob(f"{name}.*")))
        if (
            not Image.open(mask_file)
            .convert("L")
            .resize(photo.size)
            .crop((0, 0, 130, 130))
            .getbbox()
        ):
            yield photo.crop((0, 0, 110, 110)).resize((300, 300), Image.Resampling.BICUBIC)


def retakes(model, milk, data):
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
    report("Bare skin", model, list(bare_skin(data)))


def report(title, model, pictures):
    results = model.screen(pictures)
    causes = results["note"][results["decision"] == "retake"].value_counts().to_dict()
    routine = (results["decision"] == "routine").sum()
    print(f"{title}: of {len(results)}, {routine} routine; retakes {causes}", flush=True)


def heat_of_one(model, path, mask_path):
    photo = Image.open(path)
    heat = features_and_heat(model, photo)[1]
    box = heat.box_in(photo.size)

    def lesion(grid):
        mask = Image.open(mask_path).convert("L")
        return np.asarray(mask.resize(grid.shape, Image.Resampling.BOX, box)) > 127

    cells, truth, found = heat.cells[..., 0], lesion(heat.outline), heat.outline > 0.5
    return {
        "hottest square is on the lesion": lesion(cells).ravel()[cells.argmax()],
        "share of squares on the lesion": lesion(cells).mean(),
        "Dice of the outline": 2 * (truth & found).sum() / (truth.sum() + found.sum()),
    }


def heat_maps(model, data):
    ham = cutis.load_dataset(data / "ham10000").cases
    ham["mask"] = [
        data / "ham10000" / "masks" / f"{name}_segmentation.png" for name in ham["image"]
    ]
    ham = ham[ham["mask"].map(Path.exists)]
    cases = ham.groupby(ham["diagnosis"] == "melanoma").head(MASKS // 2)
    pairs = list(zip(cases["content"], cases["mask"], strict=True))
    rows = pd.DataFrame(heat_of_one(model, *pair) for pair in pairs)
    by_kind = rows.groupby(np.where(cases["diagnosis"] == "melanoma", "melanoma", "other"))
    print(by_kind.mean().assign(images=by_kind.size()).T.round(3))


if __name__ == "__main__":
    folder, starter = Path(sys.argv[1]), cutis.load_model(*sys.argv[2:])
    milk10k = cutis.load_dataset(folder / "milk10k")
    by_modality(starter, milk10k)
    retakes(starter, milk10k, folder)
    heat_maps(starter, folder)

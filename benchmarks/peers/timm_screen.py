"""The usual script: timm and a DataLoader, float32 at 224 px, with a linear head.

Usage: timm_screen.py BATCH WORKERS BLOCKS PATH...
"""

import sys
import time
from pathlib import Path

import timm
import torch
from PIL import Image
from timm.data import create_transform


class Photos(torch.utils.data.Dataset):
    def __init__(self, files):
        self.files, self.transform = (
            files,
            create_transform(224, crop_pct=1.0, interpolation="bicubic"),
        )

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.transform(Image.open(self.files[index]).convert("RGB"))


def main():
    batch, workers, blocks = map(int, sys.argv[1:4])
    paths = [Path(path) for path in sys.argv[4:]]
    files = [
        file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])
    ]
    name = "vit_small_patch14_dinov2.lvd142m"
    model = timm.create_model(name, pretrained=True, img_size=224, num_classes=2).eval()
    model.blocks = model.blocks[:blocks]
    start = time.perf_counter()
    with torch.inference_mode():
        for pixels in torch.utils.data.DataLoader(Photos(files), batch, num_workers=workers):
            model(pixels).sigmoid()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()

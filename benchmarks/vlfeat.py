"""VLFeat's dense SIFT through ctypes (Debian: libvlfeat-dev), as a peer and a test oracle."""

import ctypes
import ctypes.util
from ctypes import POINTER, c_double, c_float, c_int, c_void_p
from functools import cache

import numpy as np

LIBRARY = ctypes.util.find_library("vl")


class Filter(ctypes.Structure):
    """The start of VlDsiftFilter in vl/dsift.h, whose accessors are inline and not exported."""

    _fields_ = (
        ("size_steps_bounds_geometry", c_int * 13),
        ("use_flat_window", c_int),
        ("window_size", c_double),
        ("frame_count", c_int),
        ("descriptor_size", c_int),
        ("frames", POINTER(c_double)),
        ("descriptors", POINTER(c_float)),
    )


@cache
def library() -> ctypes.CDLL:
    vl = ctypes.CDLL(LIBRARY or "libvl.so")
    vl.vl_dsift_new_basic.restype = POINTER(Filter)
    vl.vl_dsift_process.argtypes = (POINTER(Filter), c_void_p)
    return vl


def dense_sift(grey: np.ndarray, bin_size: int, step: int) -> tuple[np.ndarray, ...]:
    """Descriptors, centres and contrast with the flat window."""
    grey = np.ascontiguousarray(grey, np.float32)
    handle = library().vl_dsift_new_basic(grey.shape[1], grey.shape[0], step, bin_size)
    sift = handle.contents
    sift.use_flat_window = 1
    library().vl_dsift_process(handle, grey.ctypes.data)
    frames = np.ctypeslib.as_array(sift.frames, (sift.frame_count, 4)).copy()
    descriptors = np.ctypeslib.as_array(sift.descriptors, (sift.frame_count, 128)).copy()
    library().vl_dsift_delete(handle)
    return descriptors, frames[:, :2], frames[:, 3]

"""The skeleton of a vessel mask.

The thinning is Guo and Hall's (doi:10.1145/62065.62074), and gives the pixels of scikit-image's `thin`. It works on
64 pixels at once, since that function would take longer than the repair.
"""

import math

import numpy as np

WORD = 64
_OVERHANG = 32  # pixels; half of the widest vessel


def skeleton(mask: np.ndarray) -> np.ndarray:
    """The centre lines of a 2-D mask. Vessels are taken to go on beyond its edge, so their lines reach it."""
    extended = np.pad(mask, _OVERHANG, "edge")
    inner = slice(_OVERHANG, -_OVERHANG)
    return unpack(thin(pack(extended)), extended.shape[1])[inner, inner]


def unpack(bits: np.ndarray, columns: int) -> np.ndarray:
    return np.unpackbits(bits[1:-1].view(np.uint8), axis=1, count=columns, bitorder="little").view(bool)


def pack(mask: np.ndarray) -> np.ndarray:
    """A mask as rows of words, with an empty row above and below and an empty bit or more after each row."""
    rows, columns = mask.shape
    packed = np.zeros((rows + 2, (columns // WORD + 1) * 8), np.uint8)
    packed[1:-1, : math.ceil(columns / 8)] = np.packbits(mask, axis=1, bitorder="little")
    return packed.view("<u8")


def thin(bits: np.ndarray) -> np.ndarray:
    """Peel packed vessels from alternate sides, in place, until they are one pixel wide."""
    idle, turn = 0, 0
    while idle < 2:
        around = _neighbours(bits)
        peeled = bits[1:-1] & _removable(*around[turn:], *around[:turn])
        bits[1:-1] ^= peeled
        idle, turn = 0 if peeled.any() else idle + 1, 4 - turn
    return bits


def _neighbours(bits: np.ndarray) -> list[np.ndarray]:
    """Each pixel's eight neighbours, anticlockwise from the east."""
    flat = bits.ravel()
    east, west = flat >> 1, flat << 1
    east[:-1] |= flat[1:] << WORD - 1
    west[1:] |= flat[:-1] >> WORD - 1
    east, west = east.reshape(bits.shape), west.reshape(bits.shape)
    return [east[1:-1], east[:-2], bits[:-2], west[:-2], west[1:-1], west[2:], bits[2:], east[2:]]


def _removable(*around: np.ndarray) -> np.ndarray:
    """Where a pixel is on the side being peeled, and neither joins two parts nor ends a line."""
    sides, corners = around[::2], around[1::2]
    behind = [side | corner for side, corner in zip(sides, corners, strict=True)]
    ahead = [corner | side for corner, side in zip(corners, (*sides[1:], sides[0]), strict=True)]
    a, b, c, d = (pair & ~side for pair, side in zip(ahead, sides, strict=True))
    one_part = (a ^ b ^ c ^ d) & ~(a & b | c & d)
    (two_behind, four_behind), (two_ahead, four_ahead) = _two_and_four(*behind), _two_and_four(*ahead)
    sheltered = (ahead[0] | ~corners[3]) & sides[0]
    return one_part & two_behind & two_ahead & ~(four_behind & four_ahead | sheltered)


def _two_and_four(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where at least two are set, and where all four are."""
    first, second = a & b, c & d
    return first | second | (a | b) & (c | d), first & second

"""Compressed DICOM frames: where they lie, and a pydicom plugin that decodes more kinds with imagecodecs."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder

SYNTAXES = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes)
ITEM_HEADER_BYTES = 8


def frame_table(path: Path, start: int, count: int) -> dict[str, Any]:
    """The decoder's option that says where each frame lies. Without a table, it would search anew for each."""
    with path.open("rb") as file:
        file.seek(start)
        parse_basic_offsets(file)
        found, starts = parse_fragments(file)
        if found != count:  # A frame has several fragments, which such a table cannot say.
            return {}
        file.seek(starts[-1] + 4)
        last_length = int.from_bytes(file.read(4), "little")
    lengths = [after - before - ITEM_HEADER_BYTES for before, after in pairwise(starts)]
    return {"extended_offsets": ([place - starts[0] for place in starts], [*lengths, last_length])}


def decoder_for(syntax: uid.UID) -> Decoder:
    if not is_available(syntax):
        return get_decoder(syntax)
    decoder = Decoder(syntax)  # Our own, so that pydicom stays as it is for other users.
    decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder


def is_available(syntax: uid.UID) -> bool:
    return syntax in SYNTAXES


def decode_frame(encoded: bytes, runner: Any) -> bytearray:
    is_ls = runner.transfer_syntax in uid.JPEGLSTransferSyntaxes
    frame = imagecodecs.jpegls_decode(encoded) if is_ls else imagecodecs.jpeg8_decode(encoded)
    if frame.ndim == 3:
        runner.set_option("planar_configuration", 0)
        if not is_ls:
            runner.set_option("photometric_interpretation", "RGB")
    return bytearray(frame.astype(f"<u{runner.bits_allocated // 8}").tobytes())

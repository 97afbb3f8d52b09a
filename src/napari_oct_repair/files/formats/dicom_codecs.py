"""A pydicom plugin that decodes JPEG Lossless, JPEG-LS and 12-bit JPEG with imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder

SYNTAXES = (uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes)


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

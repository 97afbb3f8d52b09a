import imagecodecs
import numpy as np
import pytest
from PIL import GifImagePlugin, Image, ImageOps

from napari_oct_repair import read_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_grey_saved_as_colour(tmp_path, pixels, reads_as, suffix, mode):
    grey = pixels((24, 32))
    Image.fromarray(grey).convert(mode).save(path := tmp_path / f"scan.{suffix}", dpi=(96, 96))
    assert reads_as(path, grey).spacing == (None, None)


def test_grey_saved_as_a_colour_jpeg(tmp_path, pixels, reads_as):
    Image.fromarray(pixels((24, 32))).convert("RGB").save(path := tmp_path / "scan.jpeg")
    with Image.open(path) as image:
        reads_as(path, np.asarray(image)[..., 0])


def test_grey_with_alpha(tmp_path, pixels, reads_as):
    Image.fromarray(pixels((24, 32))).convert("LA").save(path := tmp_path / "scan.png")
    reads_as(path, pixels((24, 32)))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_real_colour_gives_luminance_and_a_warning(tmp_path, pixels, reads_as, suffix):
    grey = pixels((24, 32))
    colour = np.stack([grey] * 3, -1)
    colour[5], grey[5] = (0, 200, 0), 117
    Image.fromarray(colour).save(path := tmp_path / f"overlay.{suffix}")
    with pytest.warns(UserWarning, match="overlay.*luminance"):
        assert reads_as(path, grey).notes == ["it is in colour, so its luminance is used"]


@pytest.mark.parametrize("suffix", ["png", "bmp", "gif", "tif"])
def test_a_palette_gives_its_grey_values(tmp_path, pixels, reads_as, suffix):
    indices = pixels((24, 32))
    greys = np.random.default_rng(1).permutation(256).astype(np.uint8)
    image = Image.fromarray(indices)
    image.putpalette(np.repeat(greys, 3).tobytes())
    image.save(path := tmp_path / f"scan.{suffix}")
    reads_as(path, greys[indices])


@pytest.mark.parametrize("channels", [1, 3])
def test_twelve_bits_are_kept(tmp_path, pixels, reads_as, channels):
    data = pixels((24, 32), np.uint16, 4095)
    (path := tmp_path / "scan.png").write_bytes(imagecodecs.png_encode(np.stack([data] * channels, -1).squeeze()))
    reads_as(path, data)


@pytest.mark.parametrize("suffix", ["png", "gif"])
def test_an_animation_is_a_stack(tmp_path, pixels, reads_as, suffix):
    first, *rest = map(Image.fromarray, pixels())
    first.save(path := tmp_path / f"scan.{suffix}", save_all=True, append_images=rest)
    reads_as(path, pixels())


def test_each_frame_of_a_gif_is_decoded_once(tmp_path, pixels, monkeypatch):
    data = pixels((40, 24, 32))
    first, *rest = map(Image.fromarray, data)
    first.save(path := tmp_path / "scan.gif", save_all=True, append_images=rest)
    decoded, finish = [], GifImagePlugin.GifImageFile.load_end
    monkeypatch.setattr(GifImagePlugin.GifImageFile, "load_end", lambda image: decoded.append(finish(image)))
    np.testing.assert_array_equal(read_image(path).data[::-1], data[::-1])
    assert len(decoded) == len(data)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_as_a_viewer_shows_it(tmp_path, pixels, reads_as, suffix, orientation):
    (exif := Image.Exif())[274] = orientation
    Image.fromarray(pixels((24, 32))).save(path := tmp_path / f"scan.{suffix}", exif=exif)
    with path.open("rb") as file, Image.open(file) as image:
        reads_as(path, np.asarray(ImageOps.exif_transpose(image)))


@pytest.fixture
def slices(tmp_path, pixels):
    data = pixels((12, 24, 32))
    (folder := tmp_path / "volume").mkdir()
    for number, plane in enumerate(data, 1):
        Image.fromarray(plane).save(folder / f"slice {number}.png")
    return folder, data


def test_a_folder_is_a_stack_in_natural_order(slices, reads_as):
    folder, data = slices
    for stray in (".DS_Store", "._slice 1.png", "Thumbs.db", "export.xml", "layers.csv", "movie.avi"):
        (folder / stray).write_text("stray")
    (folder / "other.png").mkdir()
    assert reads_as(folder, data).name == "volume"


@pytest.mark.parametrize(("shape", "dtype"), [((25, 32), np.uint8), ((24, 32), np.uint16)])
def test_unequal_slices_are_refused(slices, pixels, refused, shape, dtype):
    Image.fromarray(pixels(shape, dtype)).save(slices[0] / "slice 6.png")
    refused(slices[0], "slice 6.png")


def test_a_folder_without_images_is_refused(tmp_path, refused):
    (tmp_path / "notes.csv").write_text("1,2")
    refused(tmp_path, "no images")


def test_a_cut_slice_is_named_when_it_is_read(slices):
    folder, data = slices
    cut = folder / "slice 6.png"
    cut.write_bytes(cut.read_bytes()[:400])
    stack = read_image(folder).data
    np.testing.assert_array_equal(stack[:5], data[:5])
    with pytest.raises(ValueError, match=r"slice 6\.png.*truncated"):
        stack[5]

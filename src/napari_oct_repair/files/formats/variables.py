"""Which of a file's named arrays is the image."""

from collections.abc import Mapping

from ...arrays import MIN_SIDE

PREFERRED = ("images", "image")


def choose_image(shapes: Mapping[str, tuple[int, ...]]) -> str:
    """The name of the only image among numeric arrays, or else of the one called `images` or `image`."""

    def with_two_sides(length: int) -> list[str]:
        return [name for name, shape in shapes.items() if sum(side >= length for side in shape) >= 2]

    for name in PREFERRED:
        if name in with_two_sides(2):
            return name
    candidates = with_two_sides(MIN_SIDE) or with_two_sides(2)  # A transform or a list of points is no rival.
    if not candidates:
        raise ValueError("it holds no numeric array of two or more dimensions")
    if len(candidates) > 1:
        listed = ", ".join(f"{name} {shapes[name]}" for name in candidates)
        raise ValueError(f"it holds several images: {listed}; name the one to repair 'images'")
    return candidates[0]

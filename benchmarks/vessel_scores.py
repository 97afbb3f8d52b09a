"""Whether the default vessel mask marks vessels, and nothing else."""

import json
from collections.abc import Callable, Iterator

import numpy as np
import peers
from cases import exported, grey, indexed, resized, to_uint8
from judge import Verdict, check, dice, run
from scipy import ndimage

import napari_oct_repair as repair

Segment = Callable[[np.ndarray], np.ndarray]


def compare(measure: Callable[[Segment], tuple[float, ...]], pattern: str) -> np.ndarray:
    """A row of figures for each peer, and ours last."""
    table = {method.__name__: measure(method) for method in peers.VESSELS} | {"ours": measure(repair.vessel_mask)}
    for name, figures in table.items():
        print(f"  {name:22} {pattern.format(*figures)}")
    return np.array(list(table.values()))


def with_truth(kind: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for name, entry in json.loads((run.data / "octa/truth.json").read_text()).items():
        if kind in entry:
            yield grey(run.data / "octa" / name), grey(run.data / "octa" / entry[kind]) > 0


def without_flow(image: np.ndarray, zone: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A third of the image loses its flow: it is paved with the noise of its own avascular zone."""
    size = 12
    corners = np.argwhere(ndimage.distance_transform_edt(zone) > size) - size // 2
    paved = np.empty(np.add(image.shape, size), np.uint8)
    for y in range(0, len(image), size):
        for x in range(0, image.shape[1], size):
            top, left = rng.choice(corners)
            paved[y : y + size, x : x + size] = image[top : top + size, left : left + size]
    field = ndimage.gaussian_filter(rng.standard_normal(image.shape), len(image) / 20)
    lost = field > np.percentile(field, 67)
    return np.where(lost, paved[: len(image), : image.shape[1]], image), ndimage.binary_erosion(lost, iterations=3)


@check
def avascular() -> Verdict:
    """The share marked as vessel where there is none."""
    rng, zones = np.random.default_rng(run.seed), list(with_truth("zone"))
    lost = [without_flow(image, zone, rng) for image, zone in zones if ndimage.distance_transform_edt(zone).max() > 18]
    noise = [rng.permutation(image.ravel()).reshape(image.shape) for image, _ in zones[:4]]
    noise += [to_uint8(ndimage.gaussian_filter(rng.rayleigh(25, (320, 320)), blur)) for blur in (0, 0.5, 0.8, (0, 1))]

    def measure(segment: Segment) -> tuple[float, ...]:
        in_zones = [segment(image)[ndimage.binary_erosion(zone, iterations=4)].mean() for image, zone in zones]
        in_lost = [segment(image)[where].mean() for image, where in lost]
        return np.mean(in_zones), np.mean(in_lost), max(segment(image).mean() for image in noise)

    pattern = "avascular zones {:.1%}, lost perfusion {:.1%}, pure noise {:.1%}"
    ours = compare(measure, pattern)[-1]
    return bool((ours <= (0.03, 0.02, 0.02)).all()), pattern.format(*ours) + " (targets 3%, 2%, 2%)"


@check
def capillaries() -> Verdict:
    """Agreement with known masks, by Matthews' correlation: unlike Dice, it gives nothing for a random mask."""
    cortex, drawn = (grey(run.data / f"octa/cortex/{name}.png") for name in ("image", "truth"))
    wide = ndimage.distance_transform_edt(drawn) > 5

    def measure(segment: Segment) -> tuple[float, ...]:
        pairs = [(segment(image).ravel(), truth.ravel()) for image, truth in with_truth("vessels")]
        large = [segment(image)[truth].mean() for image, truth in with_truth("large")]
        covered = min(np.mean(large), segment(cortex)[wide].mean())
        agreement = np.mean([np.corrcoef(mask, truth)[0, 1] if mask.any() else 0 for mask, truth in pairs])
        return agreement, np.mean([mask.mean() / truth.mean() for mask, truth in pairs]) - 1, covered

    table = compare(measure, "correlation {:.3f}, density {:+.0%}, large vessels covered {:.0%}")
    (agreement, bias, large), best = table[-1], table[:-1, 0].max()
    return (
        agreement >= best + 0.06 and abs(bias) <= 0.15 and large >= 0.97,
        f"correlation {agreement:.3f} (target {best + 0.06:.3f}), density {bias:+.0%} (15%), large {large:.0%} (97%)",
    )


@check
def steady_density() -> Verdict:
    """How far the density of one eye moves with the way that it was shown or saved."""
    images = [image for image, _ in indexed(run.data / "octa/repeats.json")][:6]
    images += [image for image, _ in with_truth("vessels")][::3]

    def measure(segment: Segment) -> tuple[float, ...]:
        changes = []
        for image in images:
            ramp = np.linspace(0.45, 1, image.shape[1])
            shown = [image * ramp, 255 * (image / 255) ** 0.7, 255 * (image / 255) ** 1.4, exported(image, 2.5)]
            densities = [segment(to_uint8(version)).mean() for version in shown]
            densities += [segment(np.pad(image, 60, constant_values=edge))[60:-60, 60:-60].mean() for edge in (0, 255)]
            changes.append(np.abs(np.divide(densities, max(segment(image).mean(), 1e-6)) - 1))
        ramp, bright, dark, export, black, white = np.mean(changes, 0)
        return ramp, max(bright, dark), export, max(black, white)

    pattern = "uneven light {:.1%}, gamma {:.1%}, export {:.1%}, margin {:.1%}"
    ours = compare(measure, pattern)[-1]
    return bool((ours <= (0.04, 0.04, 0.04, 0.01)).all()), pattern.format(*ours) + " (targets 4%, 4%, 4%, 1%)"


@check
def zone() -> Verdict:
    """The foveal avascular zone, against the one that an ophthalmologist drew."""
    scores = [dice(repair.avascular_zone(repair.vessel_mask(image)), drawn) for image, drawn in with_truth("zone")]
    return np.median(scores) >= 0.85, f"median Dice {np.median(scores):.2f} (target 0.85), least {min(scores):.2f}"


@check
def zone_under_stripes() -> Verdict:
    """A bright stripe of 3 to 12 rows through the middle of each drawn zone, with our mask and with the user's own."""
    rng, shares, ratios = np.random.default_rng(run.seed), [], []
    for export, drawn in with_truth("zone"):
        image, zone = resized(export, (304, 304)), resized(drawn * np.uint8(255), (304, 304)) > 127
        mask, top = np.zeros(image.shape, bool), round(ndimage.center_of_mass(zone)[0]) - 3
        mask[top : top + rng.integers(3, 13)] = True
        floor = np.percentile(image, rng.uniform(60, 92)) * rng.gamma(25, 1 / 25, image.shape)
        damaged, clean = to_uint8(np.hypot(image, floor * mask)), repair.vessel_mask(image)
        ours, own = (repair.correct_stripes(damaged, mask, vessels=given).vessels for given in (None, clean))
        scored = mask & ndimage.binary_erosion(zone, iterations=3)
        shares.append([vessels[scored].mean() for vessels in (repair.vessel_mask(damaged), ours, own)])
        if area := repair.avascular_zone(clean).sum():
            ratios.append(repair.avascular_zone(ours).sum() / area)
    before, after, continued = np.mean(shares, 0)
    change = np.median(np.abs(np.subtract(ratios, 1)))
    return (
        max(after, continued) <= 0.03,
        f"marked {before:.1%} before, {after:.1%} after, {continued:.1%} in an own mask (target 3%); "
        f"the zone's area changes by {change:.1%}",
    )


@check
def repeat_scans() -> Verdict:
    """Whether two scans of one eye differ less in density than two eyes do, by the intraclass correlation."""
    partners = json.loads((run.data / "octa/repeats.json").read_text())
    pairs = sorted({tuple(sorted(pair)) for pair in partners.items()})
    results = [[repair.correct_stripes(grey(run.data / "octa" / name)) for name in pair] for pair in pairs]
    densities = np.array([[result.vessels[result.field].mean() for result in pair] for pair in results])
    within, between = densities.var(1, ddof=1).mean(), 2 * densities.mean(1).var(ddof=1)
    correlation, variation = (between - within) / (between + within), np.sqrt(within) / densities.mean()
    return variation <= 0.05, f"variation {variation:.1%} (target 5%), intraclass correlation {correlation:.2f}"

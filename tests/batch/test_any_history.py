"""Whatever a user does between runs, no byte of theirs is lost and no edit reaches other pixels."""

import itertools
import shutil
import tempfile
import time
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import tifffile
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from napari_oct_repair import ShadowSettings, StripeSettings, run_batch
from napari_oct_repair.batch import open_review
from napari_oct_repair.supplied import Supplied

SIDE = 32
SCANS = np.random.default_rng(0).integers(30, 220, (4, SIDE, SIDE), np.uint8)
NAMES = st.sampled_from(["a", "b", "left/a"])
REPAIRS = st.sampled_from([StripeSettings(), StripeSettings(), StripeSettings(sensitivity=0.6), ShadowSettings()])
CHOICE = st.integers(0, 5)


class Killed(BaseException):
    pass


def pick(options, choice):
    return list(options)[choice % len(options)]


class Study(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.scans = {}  # the index in SCANS, by input file
        self.results = {}  # by output name: the item, and its scan and artifact, while its input is as it was run
        self.masks = defaultdict(list)  # those that may be in force, by scan and artifact
        self.own = set()  # the content of each file that the user wrote
        self.is_settled = True  # whether the last run has seen every edit
        self.numbers = itertools.count()

    def teardown(self):
        shutil.rmtree(self.root)

    def write(self, path, content):
        """As the user does, who is free to overwrite their own file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            self.own.discard(path.read_bytes())
        time.sleep(0.005)  # File times have steps of a few milliseconds.
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            tifffile.imwrite(path, content, description=str(next(self.numbers)))
        self.own.add(path.read_bytes())

    def new_mask(self, owner):
        number, mask = next(self.numbers), np.zeros((SIDE, SIDE), bool)
        mask[8 + number % 16, 8 + number // 16] = True
        self.masks[owner].append(mask)
        return mask

    def forget_results(self, *paths):
        self.results = {name: one for name, one in self.results.items() if Path(one[0].path) not in paths}

    @initialize(place=st.sampled_from(["out", "in"]))
    def begin(self, place):
        self.out = self.root / place
        self.put_scan("a", 0)
        self.put_scan("b", 0)
        self.run(StripeSettings())

    @rule(name=NAMES, choice=CHOICE)
    def put_scan(self, name, choice):
        path = self.root / "in" / f"{name}.tif"
        self.scans[path] = pick(sorted(set(range(len(SCANS))) - set(self.scans.values())), choice)
        self.write(path, SCANS[self.scans[path]])
        self.forget_results(path)

    @rule(choice=CHOICE, name=NAMES)
    def rename_or_swap(self, choice, name):
        old, new = pick(self.scans, choice), self.root / "in" / f"{name}.tif"
        new.parent.mkdir(exist_ok=True)
        time.sleep(0.005)
        spare = self.root / "spare"
        for source, target in ((old, spare), (new, old), (spare, new)):
            if source in self.scans:
                source.rename(target)
                self.scans[target] = self.scans.pop(source)
        self.forget_results(old, new)

    @precondition(lambda self: self.results)
    @rule(choice=CHOICE, how=st.sampled_from(["in a review", "by hand", "in place"]))
    def edit(self, choice, how):
        item, owner = self.results[pick(self.results, choice)]
        if how != "in place":  # A corrected output gives way to an edit that no run has used yet.
            self.masks[owner].clear()
        mask = self.new_mask(owner)
        if how == "in a review":
            open_review(item, self.out).save(Supplied(mask=mask[None]))
        else:
            self.write(
                self.out / ("edits" if how == "by hand" else "") / f"{item.name}_defects.tif", mask * np.uint8(9)
            )
            self.is_settled = False

    @rule(name=NAMES, ending=st.sampled_from(["_restored.tif", "_flattened.tif", "_membrane.csv", "_enhanced.tif"]))
    def put_stray_file(self, name, ending):
        self.write(self.out / (name + ending), f"mine {next(self.numbers)}".encode())

    @rule()
    def annotate_the_table(self):
        self.write(self.out / "summary.csv", f"item,repaired_share,my column\n{next(self.numbers)}".encode())

    @precondition(lambda self: self.results and self.is_settled)
    @rule(choice=CHOICE)
    def spoil_a_record(self, choice):
        name = pick(self.results, choice)
        self.write(self.out / f"{name}.json", f'{{"mine": {next(self.numbers)}}}'.encode())
        del self.results[name]

    @rule(repair=REPAIRS, steps=st.integers(0, 30))
    def kill(self, repair, steps):
        """After some steps nothing more happens to any file, so no clean-up runs either."""
        taken = itertools.count()

        def mortal(method):
            def step(*arguments, **options):
                if next(taken) >= steps:
                    raise Killed
                return method(*arguments, **options)

            return step

        with patch.multiple(Path, replace=mortal(Path.replace), unlink=mortal(Path.unlink)), suppress(Killed):
            self.batch(repair)

    @rule(repair=REPAIRS)
    def run(self, repair):
        for outcome in self.batch(repair):
            assert not outcome.error
            owner = self.scans[Path(outcome.item.path)], repair.artifact
            self.results[outcome.item.name] = outcome.item, owner
            assert (outcome.rows[0].mask == "edited") == bool(self.masks[owner])
            if self.masks[owner]:
                used = tifffile.imread(self.out / f"{outcome.item.name}_defects.tif") > 0
                assert any(np.array_equal(used, mask) for mask in self.masks[owner])
        self.is_settled |= {artifact for _, artifact in self.masks} == {repair.artifact}

    def batch(self, repair):
        with warnings.catch_warnings(action="ignore"):
            return run_batch(list(self.scans), self.out, repair)

    @invariant()
    def no_byte_is_lost(self):
        assert self.own <= {path.read_bytes() for path in self.root.rglob("*") if path.is_file()}


TestStudy = Study.TestCase
TestStudy.settings = settings(derandomize=True, deadline=None, max_examples=15, stateful_step_count=20)

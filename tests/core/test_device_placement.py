"""Without a GPU, check that no step mixes tensors of the device with those of the host."""

import copy
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from napari_oct_repair import ShadowSettings, StripeSettings
from napari_oct_repair.artifacts import ARTIFACTS, load_model, open_repair
from napari_oct_repair.learning.model import Model
from napari_oct_repair.synthetic import shadowed_bscan, striped_angiogram

ELSEWHERE = torch.device("meta")


def test_the_networks_stay_on_a_fake_device():
    designs = [load_model(settings).designs for settings in (StripeSettings(), ShadowSettings())]
    with FakeTensorMode(), torch.no_grad():
        with ELSEWHERE:
            stripes, shadows = (Model(name, ARTIFACTS[name].parts) for name in ("stripes", "shadows"))
            for model, parts in zip((stripes, shadows), designs, strict=True):
                for name, design in parts.items():
                    model.renew(name, design)
            images = torch.empty(2, 48, 160)
        results = [
            stripes.detector(images),
            *stripes.restorer(images, images > 0),
            stripes.vessels(images),
            *shadows.restorer(images, images > 0),
            *shadows.anatomy(images),
        ]
    assert {result.device for result in results} == {ELSEWHERE}


class Remote(torch.Tensor):
    """Claims to be on another device, but has values: fake tensors cannot follow steps that depend on the data."""

    @staticmethod
    def __new__(cls, values):
        remote = cls._make_wrapper_subclass(cls, values.shape, values.stride(), dtype=values.dtype, device=ELSEWHERE)
        remote.values_on_host = values
        return remote

    def tolist(self):
        return self.values_on_host.tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return NotImplemented


class RemoteDevice(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        is_remote = any(isinstance(tensor, Remote) for tensor in tensors)
        if is_remote and func is not torch.ops.aten.copy_.default:
            assert all(isinstance(tensor, Remote) or not tensor.ndim for tensor in tensors), f"{func} mixes devices"
        if kwargs.get("device") is not None:
            is_remote, kwargs["device"] = kwargs["device"] == ELSEWHERE, torch.device("cpu")
        host_args, kwargs = tree_map_only(Remote, lambda tensor: tensor.values_on_host, (args, kwargs))
        result = func(*host_args, **kwargs)
        if func._schema.is_mutable:
            return args[0]
        return tree_map_only(torch.Tensor, Remote, result) if is_remote else result


@pytest.mark.parametrize(
    "settings",
    [StripeSettings(device="cpu"), *(ShadowSettings(device="cpu", method=m) for m in ("network", "dictionary"))],
)
def test_a_whole_repair_stays_on_its_device(settings, monkeypatch):
    is_stripes = settings.artifact == "stripes"
    if is_stripes:
        stack = np.stack([striped_angiogram(seed).damaged for seed in range(2)])
    else:  # enough slices of one tissue to guide each other
        stack = shadowed_bscan(0).damaged + np.random.default_rng(0).normal(0, 6, (5, 256, 384))
        stack = stack.clip(0, 255).astype(np.uint8)[..., :192]
    monkeypatch.setattr(torch, "autocast", lambda *args, **kwargs: nullcontext())
    expected = open_repair(stack, settings).repair()
    monkeypatch.setattr("napari_oct_repair.repair.pick_device", lambda name: ELSEWHERE)
    repair = open_repair(stack, settings, model=copy.deepcopy(load_model(settings)))
    for module in repair.model.modules():
        for store in (module._parameters, module._buffers):
            store.update({name: Remote(tensor.data) for name, tensor in store.items()})

    with RemoteDevice():
        result = repair.repair(slice(None))
        derived = result.vessels if is_stripes else result.flattened

    assert result.defects.any()
    assert np.abs(result.restored.astype(int) - expected.restored).max() <= 1
    assert np.mean(derived == (expected.vessels if is_stripes else expected.flattened)) > 0.999

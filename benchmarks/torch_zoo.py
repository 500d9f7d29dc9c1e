"""Full-size models of timm and transformers, built from their configurations on the meta device."""

import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import torch

_TIMM_FAMILIES = 66  # the rest are held out

TEXT = {"input_ids": "int64[batch, seq]", "attention_mask": "int64[batch, seq]"}
TRANSLATION = TEXT | {"decoder_input_ids": "int64[batch, target]"}
IMAGE = {"pixel_values": "float32[batch, 3, height, width]"}
SOUND = {"input_values": "float32[batch, samples]"}

_ARCHITECTURES = [
    (TEXT, "Bert Roberta Albert DistilBert Electra DebertaV2 MPNet ModernBert MobileBert"),
    (TEXT, "GPT2 GPTNeoX GPTJ OPT Bloom Falcon Llama Mistral Qwen2 Gemma2 Phi3 Mixtral"),
    (TRANSLATION, "T5 Bart Marian"),
    (IMAGE, "ViT Swin ConvNext Dinov2 Segformer MobileViT CLIPVision"),
    (SOUND, "Wav2Vec2 Hubert"),
]
_HELD_OUT = [
    (TEXT, "XLMRoberta RoFormer ConvBert SqueezeBert GPTNeo Olmo2 Qwen3 StableLm Starcoder2 Cohere Mpt BioGpt"),
    (TRANSLATION, "Pegasus M2M100"),
    (IMAGE, "Beit DeiT PoolFormer Cvt Swinv2 SiglipVision RegNet"),
    (SOUND, "WavLM SEW"),
]
_LAYER_COUNTS = ("num_hidden_layers", "num_decoder_layers", "encoder_layers", "decoder_layers")
_WIDE = ("intermediate_size", "ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim", "ffn_hidden_size", "d_ff", "n_inner")


class Model(NamedTuple):
    """`on_cpu` builds one that takes the same sizes, for what the meta device doesn't check."""

    name: str
    build: Callable[[], torch.nn.Module]
    on_cpu: Callable[[], torch.nn.Module]
    inputs: dict
    usual: dict


def _import_torchvision():
    """Both libraries import it, and a build for another torch fails for want of two operators."""
    try:
        import torchvision  # noqa: F401
    except RuntimeError:
        for name in [name for name in sys.modules if name.startswith("torchvision")]:
            del sys.modules[name]
        library = _import_torchvision.library = torch.library.Library("torchvision", "FRAGMENT")
        for name in ("nms", "qnms"):
            library.define(f"{name}(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")


def _on_meta(make):
    with torch.device("meta"):
        return make().eval()


def _zeroed(make):
    module = _on_meta(make).to_empty(device="cpu")
    for tensor in (*module.parameters(), *module.buffers()):
        tensor.detach().zero_()
    return module


def _timm(held_out):
    """The first model of each family that has pretrained weights, at its own input size."""
    import timm

    families = [each for each in timm.list_modules() if timm.list_models(module=each, pretrained=True)]
    random.Random(0).shuffle(families)
    for family in sorted(families[_TIMM_FAMILIES:] if held_out else families[:_TIMM_FAMILIES]):
        name = timm.list_models(module=family, pretrained=True)[0]
        channels, height, width = timm.get_pretrained_cfg(name).input_size
        make, usual = partial(timm.create_model, name), {"batch": 2, "height": height, "width": width}
        inputs = {"x": f"float32[batch, {channels}, height, width]"}
        yield Model(name.partition(".")[0], partial(_on_meta, make), partial(_zeroed, make), inputs, usual)


def _transformer(name, inputs, narrow=False):
    """With its default configuration. A `narrow` text model has one layer and small heads, but the same positions."""
    import transformers

    kind = getattr(transformers, f"{name}Model")
    config = kind.config_class()
    if narrow and "input_ids" in inputs:
        width = {"hidden_size": 16 * config.num_attention_heads} if config.hidden_size > 1024 else {}
        heads = {"head_dim": 16, "rotary_dim": 8} if width else {}
        for key, value in (dict.fromkeys(_LAYER_COUNTS, 1) | dict.fromkeys(_WIDE, 64) | width | heads).items():
            if getattr(config, key, None):
                with suppress(AttributeError):  # it is worked out from the others
                    setattr(config, key, value)
        config.vocab_size = max(64, (getattr(config, "pad_token_id", 0) or 0) + 1)
    config.use_cache = False  # or export can't return the result
    return kind(config).eval()


def _transformers(held_out):
    import transformers

    for inputs, names in _HELD_OUT if held_out else _ARCHITECTURES:
        for name in names.split():
            side = getattr(getattr(transformers, f"{name}Model").config_class(), "image_size", 224)
            usual = {"batch": 2, "seq": 24, "target": 9, "height": side, "width": side, "samples": 4000}
            usual = {dim: size for dim, size in usual.items() if any(dim in text for text in inputs.values())}
            make = partial(_transformer, name, inputs)
            yield Model(name, partial(_on_meta, make), partial(make, narrow=True), inputs, usual)


def models(held_out=False):
    _import_torchvision()
    return [*_timm(held_out), *_transformers(held_out)]

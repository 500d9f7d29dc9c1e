"""Export tiny models of many architectures, with random weights, and record what onnxruntime does on each.

python -m benchmarks.onnx_exports FOLDER dynamo|optimum|keras|timm [NAME ...]
python -m benchmarks.onnx_exports FOLDER      holds relsolve against what was recorded

The exporters need environments of their own: transformers 5 and onnxscript; optimum-onnx, which holds transformers
below 5; tensorflow and tf2onnx; timm. A model that is in the folder already is only recorded again.

Beside each model goes NAME.truth.json.gz: `runs` has the shape of every tensor at a few sizes, `accepted` the sizes
that ran, `rejected` those that failed whatever the tokens, `no_closed_form` the tensors whose shapes changed with the
data, and `complete` whether the data changed nothing.
"""

import argparse
import contextlib
import gzip
import json
import multiprocessing
import random
import re
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

Sizes = dict[str, int]

TEXT = {"vocab_size": 50, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
DECODER = TEXT | {"num_key_value_heads": 1, "head_dim": 8, "pad_token_id": 0, "max_position_embeddings": 64}
ENCODER = TEXT | {"max_position_embeddings": 64}
GPT = {"vocab_size": 50, "n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 64}
SEQ2SEQ = {
    "vocab_size": 50, "d_model": 16, "max_position_embeddings": 64, "pad_token_id": 1, "decoder_start_token_id": 1,
    "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16,
    "decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 16,
}  # fmt: skip
SPEECH = TEXT | {
    "conv_dim": (8, 8, 8), "conv_stride": (5, 2, 2), "conv_kernel": (10, 3, 2),
    "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2,
}  # fmt: skip

DYNAMO = {
    "gemma3_text": DECODER | {"sliding_window": 8},
    "phi3": DECODER,
    "gpt_neox": ENCODER,
    "gpt_bigcode": GPT,
    "cohere": DECODER,
    "olmo2": DECODER,
    "gptj": GPT | {"rotary_dim": 4},
    "biogpt": ENCODER,
    "granitemoe": DECODER | {"num_local_experts": 2, "num_experts_per_tok": 1},
}
CAUSAL, MERGED, FEATURES = "text-generation-with-past", "text2text-generation-with-past", "feature-extraction"
OPTIMUM = {
    "falcon": (CAUSAL, TEXT | {"alibi": True}),
    "gpt_neo": (CAUSAL, {
        "vocab_size": 50, "hidden_size": 16, "num_layers": 2, "num_heads": 2, "max_position_embeddings": 64,
        "attention_types": [[["global", "local"], 1]], "window_size": 4,
    }),
    "codegen": (CAUSAL, GPT | {"n_embd": 32, "n_head": 4, "n_ctx": 64, "rotary_dim": 4}),
    "mpt": (CAUSAL, {"vocab_size": 50, "d_model": 16, "n_layers": 1, "n_heads": 2, "max_seq_len": 64}),
    "marian": (MERGED, SEQ2SEQ),
    "m2m_100": (MERGED, SEQ2SEQ),
    "mt5": (MERGED, {"vocab_size": 50, "d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}),
    "xlm-roberta": (FEATURES, TEXT | {"max_position_embeddings": 66}),
    "nystromformer": (FEATURES, ENCODER),
    "xlm": (FEATURES, {"vocab_size": 50, "emb_dim": 16, "n_layers": 1, "n_heads": 2, "max_position_embeddings": 64}),
    "esm": (FEATURES, TEXT | {
        "position_embedding_type": "rotary", "pad_token_id": 1, "mask_token_id": 0, "token_dropout": True,
    }),
    "wavlm": (FEATURES, SPEECH),
    "sew": (FEATURES, SPEECH),
    "sew-d": (FEATURES, SPEECH | {"position_buckets": 8, "max_position_embeddings": 32}),
    "wav2vec2-conformer": (FEATURES, SPEECH | {"max_source_positions": 64, "conv_depthwise_kernel_size": 3}),
    "mobilevit": (FEATURES, {
        "image_size": 64, "hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7, "num_attention_heads": 2,
    }),
    "swin2sr": ("image-to-image", {
        "embed_dim": 8, "depths": [2], "num_heads": [2], "window_size": 4, "image_size": 16,
    }),
    "glpn": ("depth-estimation", {
        "depths": [1] * 4, "hidden_sizes": [8] * 4, "num_attention_heads": [1] * 4, "decoder_hidden_size": 8,
    }),
    "dpt": ("depth-estimation", TEXT | {
        "num_hidden_layers": 4, "image_size": 32, "backbone_out_indices": [0, 1, 2, 3],
        "neck_hidden_sizes": [4] * 4, "fusion_hidden_size": 4,
    }),
    "yolos": ("object-detection", TEXT | {"image_size": [32, 32], "patch_size": 8, "num_detection_tokens": 4}),
    "rt_detr": ("object-detection", {
        "backbone_config": {
            "model_type": "rt_detr_resnet", "embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4,
            "out_indices": [2, 3, 4],
        },
        "encoder_in_channels": [8] * 3, "encoder_hidden_dim": 8, "encoder_ffn_dim": 8, "encoder_attention_heads": 2,
        "decoder_in_channels": [8] * 3, "d_model": 8, "decoder_ffn_dim": 8, "decoder_attention_heads": 2,
        "decoder_layers": 1, "num_queries": 30,
    }),
}  # fmt: skip
TIMM = {
    "edgenext_xx_small": {"depths": (1, 2, 1, 1), "dims": (8, 16, 16, 16), "global_block_counts": (0, 1, 0, 0)},
    "tf_mobilenetv3_small_minimal_100": {},
    "pvt_v2_b0": {"depths": (1, 1, 1, 1), "embed_dims": (8, 8, 10, 16)},
    "davit_tiny": {"depths": (1, 1, 1, 1), "embed_dims": (6, 12, 12, 24)},
    "xcit_nano_12_p16_224": {"depth": 1, "embed_dim": 32},
}
KERAS = ("mobilenet_v2", "conv_lstm", "text_bigru", "translator", "autoencoder")


def export_dynamo(name: str, path: Path) -> None:
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(name, **DYNAMO[name])
    model = transformers.AutoModelForCausalLM.from_config(config, experts_implementation="batched_mm").eval()

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids, attention_mask, key, value):
            cache = transformers.DynamicCache()
            cache.update(key, value, 0)
            logits = self.model(input_ids=input_ids, attention_mask=attention_mask, past_key_values=cache).logits
            return logits, cache.layers[0].keys, cache.layers[0].values

    first = model(torch.ones(2, 4, dtype=torch.long), use_cache=True).past_key_values.layers[0]
    example = (
        torch.ones(2, 3, dtype=torch.long),
        torch.ones(2, 7, dtype=torch.long),
        first.keys.detach(),
        first.values.detach(),
    )
    axes = ({0: "batch", 1: "seq"}, {0: "batch", 1: "total"}, {0: "batch", 2: "past"}, {0: "batch", 2: "past"})
    torch.onnx.export(Step().eval(), example, path, dynamic_shapes=axes, external_data=False, verbose=False)


def export_optimum(name: str, path: Path) -> None:
    from optimum.exporters.onnx import onnx_export_from_model
    from optimum.exporters.tasks import TasksManager
    from transformers import AutoConfig

    task, settings = OPTIMUM[name]
    model = TasksManager.get_model_class_for_task(task.removesuffix("-with-past")).from_config(
        AutoConfig.for_model(name, **settings)
    )
    with tempfile.TemporaryDirectory() as folder:
        onnx_export_from_model(model.eval(), folder, task=task, do_validation=False)
        shutil.copy(Path(folder, "decoder_model_merged.onnx" if task.startswith("text2text") else "model.onnx"), path)


def export_timm(name: str, path: Path) -> None:
    import timm
    import torch

    model = timm.create_model(name, num_classes=4, exportable=True, **TIMM[name]).eval()
    axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    torch.onnx.export(
        model,
        (torch.ones(2, 3, 64, 96),),
        path,
        input_names=["image"],
        dynamic_axes=axes,
        dynamo=False,
        opset_version=17,
    )


def export_keras(name: str, path: Path) -> None:
    import keras
    import tensorflow as tf
    import tf2onnx
    from keras import layers

    def translator(source, target):
        memory = layers.Embedding(50, 8, mask_zero=True)(source)
        query = layers.Embedding(50, 8, mask_zero=True)(target)
        query = layers.MultiHeadAttention(2, 4)(query, query, use_causal_mask=True)
        return layers.Dense(50)(layers.LayerNormalization()(layers.MultiHeadAttention(2, 4)(query, memory)))

    def autoencoder(image):
        near = layers.SeparableConv2D(4, 3, strides=2, padding="same")(image)
        far = layers.UpSampling2D(interpolation="bilinear")(layers.AveragePooling2D(2, padding="same")(near))
        return layers.Cropping2D(2)(
            layers.Conv2DTranspose(3, 3, strides=2, padding="same")(layers.Concatenate()([near, far]))
        )

    def stack(*parts):
        return keras.Sequential(parts)

    image = {"image": ("float32", "batch", "height", "width", 3)}
    inputs, build = {
        "mobilenet_v2": (image, lambda x: keras.applications.MobileNetV2((None, None, 3), 0.35, False, None)(x)),
        "conv_lstm": (
            {"video": ("float32", "batch", "frames", 8, 8, 3)},
            stack(layers.ConvLSTM2D(2, 3, return_sequences=True), layers.MaxPooling3D((1, 2, 2))),
        ),
        "text_bigru": (
            {"ids": ("int32", "batch", "seq")},
            stack(
                layers.Embedding(50, 8),
                layers.Conv1D(4, 3, padding="causal", dilation_rate=2),
                layers.MaxPooling1D(2),
                layers.Bidirectional(layers.GRU(4, return_sequences=True)),
                layers.LSTM(4),
            ),
        ),
        "translator": (
            {"source": ("int32", "batch", "source_length"), "target": ("int32", "batch", "seq")},
            translator,
        ),
        "autoencoder": (image, autoencoder),
    }[name]
    specs = [
        tf.TensorSpec([None if isinstance(dim, str) else dim for dim in shape], dtype, key)
        for key, (dtype, *shape) in inputs.items()
    ]
    symbols = [keras.Input(batch_shape=tuple(spec.shape), dtype=spec.dtype.name) for spec in specs]
    model = keras.Model(symbols, build(*symbols))
    proto, _ = tf2onnx.convert.from_function(tf.function(lambda *given: model(list(given))), specs, opset=17)
    for info in proto.graph.input:
        for dim, label in zip(info.type.tensor_type.shape.dim, inputs[info.name][1:], strict=True):
            if isinstance(label, str):
                dim.dim_param = label
    onnx.save(proto, path)


EXPORTERS = {
    "dynamo": (export_dynamo, DYNAMO),
    "optimum": (export_optimum, OPTIMUM),
    "keras": (export_keras, KERAS),
    "timm": (export_timm, TIMM),
}

LENGTHS = (0, 1, 2, 3, 4, 5, 8, 9, 16, 19, 20, 29, 30, 31, 39, 40, 49, 50, 59, 60, 61, 62, 63, 64, 65, 66, 67, 130)
SIDES = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 28, 29, 31, 32, 33, 48, 57, 61, 63, 65, 96, 100, 128, 225)
# By a word of a dim's name: its usual size, and the sizes to try.
SPREADS = {
    "batch": (2, (0, 1, 2, 3)),
    "channels": (3, (0, 1, 3, 3, 3, 4)),
    "frames": (3, (0, 1, 2, 5)),
    "height": (64, SIDES),
    "width": (64, SIDES),
    "past": (4, LENGTHS),
    "": (3, LENGTHS),
}
FLAG = "use_cache_branch"
PADDING = 1


def labels(model: onnx.ModelProto) -> list[str]:
    return [dim.dim_param for info in model.graph.input for dim in info.type.tensor_type.shape.dim]


def trials(model: onnx.ModelProto) -> list[Sizes]:
    """The usual sizes, then each dim moved alone, then all at random."""
    names = dict.fromkeys(name for label in labels(model) for name in re.findall(r"[a-z]\w*", label))
    spreads = {name: next(spread for word, spread in SPREADS.items() if word in name) for name in names}
    inputs = [info.name for info in model.graph.input]
    if "input_values" in inputs:
        spreads["sequence_length"] = (200, (*LENGTHS, 400, 1601))
    if FLAG in inputs:
        spreads[FLAG] = (1, (0, 1))
    usual, rng = {name: size for name, (size, _) in spreads.items()}, random.Random(0)
    found = [usual, *(usual | {name: size} for name, (_, sizes) in spreads.items() for size in sizes)]
    found += [
        {
            name: rng.choice([size, rng.choice(sizes[1:] or sizes), rng.choice(sizes)])
            for name, (size, sizes) in spreads.items()
        }
        for _ in range(60)
    ]
    if "total" in usual:
        found = [sizes | {"total": sizes["past"] + sizes["seq"]} for sizes in found] + found
    return list({tuple(sizes.values()): sizes for sizes in found}.values())


def feeds(model: onnx.ModelProto, sizes: Sizes, seed: int) -> dict[str, np.ndarray]:
    """Random data. With the seed PADDING, every token is the one that pads."""
    rng, made = np.random.default_rng(seed), {}
    for info in model.graph.input:
        kind = info.type.tensor_type
        shape = [
            dim.dim_value or sum(sizes[term] if term in sizes else int(term) for term in dim.dim_param.split(" + "))
            for dim in kind.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        if info.name in (FLAG, "token_type_ids") or "mask" in info.name or (seed == PADDING and dtype.kind == "i"):
            data = np.full(shape, sizes.get(info.name, 1))
        else:
            data = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(2, 40, shape)
        made[info.name] = data.astype(dtype)
    return made


class Runner:
    """Runs a model in a process of its own, since onnxruntime crashes on some empty tensors."""

    model: onnx.ModelProto
    session: onnxruntime.InferenceSession

    @classmethod
    def start(cls, path: Path) -> None:
        cls.model = onnx.load(path)
        graph = cls.model.graph
        declared = {info.name for info in graph.output}
        graph.output.extend(
            onnx.ValueInfoProto(name=name)
            for node in graph.node
            for name in node.output
            if name and name not in declared
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_reuse = False
        cls.session = onnxruntime.InferenceSession(cls.model.SerializeToString(), options)

    @classmethod
    def run(cls, sizes: Sizes, seed: int) -> dict[str, tuple[str, list[int]]] | None:
        """The dtype and shape of each tensor, the model's outputs first; None if the run fails."""
        given = feeds(cls.model, sizes, seed)
        try:
            results = cls.session.run(None, given)
        except Exception:
            return None
        named = zip(cls.model.graph.output, results, strict=True)
        return {
            info.name: (array.dtype.name, list(array.shape)) for info, array in named if isinstance(array, np.ndarray)
        }


def record(path: Path, source: str) -> str:
    def new_pool() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), Runner.start, (path,))

    def run(sizes: Sizes, seed: int) -> dict[str, tuple[str, list[int]]] | None:
        nonlocal pool
        try:
            return pool.submit(Runner.run, sizes, seed).result()
        except BrokenProcessPool:
            pool = new_pool()
            return None

    pool = new_pool()
    outcomes = [(sizes, run(sizes, 0)) for sizes in trials(onnx.load(path))]
    # An empty result is left out: there the specification decides, and not the runtime.
    ran = [(sizes, tensors) for sizes, tensors in outcomes if tensors and 0 not in next(iter(tensors.values()))[1]]
    failed = [sizes for sizes, tensors in outcomes if tensors is None]
    rejected = [sizes for sizes in failed if run(sizes, PADDING) is None]
    usual, first = ran[0]
    varied = {name for seed in (1, 2, 3) for name, found in (run(usual, seed) or {}).items() if found != first[name]}
    pool.shutdown()
    kept = ran[:: len(ran) // 16 + 1]
    truth = {
        "source": source,
        "dtypes": {name: dtype for name, (dtype, _) in first.items()},
        "runs": [
            {"bindings": sizes, "shapes": {name: shape for name, (_, shape) in tensors.items()}}
            for sizes, tensors in kept
        ],
        "accepted": [sizes for sizes, _ in ran],
        "rejected": rejected,
        "no_closed_form": sorted(varied),
        "complete": not varied and rejected == failed,
    }
    path.with_suffix(".truth.json.gz").write_bytes(gzip.compress(json.dumps(truth).encode(), mtime=0))
    return f"{len(ran)} sizes ran, {len(rejected)} failed"


def faults(path: Path) -> list[str]:
    import relsolve.onnx
    from tests.oracles.onnx.truth import admits, compare, load, truth_of

    truth, result = truth_of(path), relsolve.onnx.infer(path)
    if not result.ok:
        return ["called ill typed"]
    wrong, vague = compare(relsolve.onnx.infer_shapes(load(path)), truth)
    found = {
        "tensors wrong": wrong,
        "tensors vague": vague,
        "sizes shut out": [sizes for sizes in truth["accepted"] if not admits(result.contract, sizes)],
        "failing sizes admitted": [sizes for sizes in truth["rejected"] if admits(result.contract, sizes)],
        "gaps": result.contract.gaps if truth["complete"] else [],
    }
    return [f"{len(instances)} {kind}" for kind, instances in found.items() if instances]


def score(folder: Path) -> None:
    found = {path.stem: faults(path) for path in sorted(folder.glob("*.onnx"))}
    for name in filter(found.get, found):
        print(f"{name}: {', '.join(found[name])}")
    print(f"{list(found.values()).count([])} of {len(found)} without fault")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("exporter", choices=EXPORTERS, nargs="?")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    if args.exporter is None:
        return score(args.folder)
    args.folder.mkdir(parents=True, exist_ok=True)
    export, names = EXPORTERS[args.exporter]
    for name in args.names or names:
        path = args.folder / f"{name}_{args.exporter}.onnx"
        try:
            if not path.exists():
                with contextlib.redirect_stdout(None):
                    export(name, path)
            print(f"{path.stem}: {record(path, f'{name}, exported by {args.exporter}')}", flush=True)
        except Exception as error:
            print(f"{path.stem}: not recorded: {error!r:.300}", flush=True)


if __name__ == "__main__":
    main()

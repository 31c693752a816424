"""Networks that are not decoders: their counts, against published figures and ONNX files built here."""

import json
import sys
import tracemalloc

import onnx
import pytest
from onnx import TensorProto, helper

import hwfront
from hwfront.views.render import render


@pytest.mark.parametrize(
    ("name", "parameters", "gmacs"),
    [  # torchvision, timm, Ultralytics and the Hugging Face hub
        ("resnet-50", 25_557_032, 4.11),
        ("resnet-18", 11_689_512, 1.82),
        ("mobilenet-v2", 3_504_872, 0.301),
        ("efficientnet-b0", 5_288_548, 0.39),
        ("convnext-base", 88_591_464, 15.38),
        ("vit-base", 86_567_656, 17.58),
        ("yolov8n", 3_157_200, 4.37),
        ("yolov8x", 68_229_648, 129.0),
        ("yolo26n", 2_417_452, 2.74),  # Ultralytics gives 2.4 M and 2.7 G
        ("yolo26x", 55_772_892, 97.0),  # and 55.7 M
        ("bert-base", 109_482_240, None),
        ("bert-large", 335_141_888, 170),
        ("t5-small", 60_506_624, None),
        ("whisper-small", 241_734_912, None),
    ],
)
def test_shipped_networks_have_their_published_sizes(name, parameters, gmacs):
    counts = hwfront.describe_model(name)
    assert counts.parameters == parameters
    assert gmacs is None or counts.macs_per_item == pytest.approx(gmacs * 1e9, rel=0.02)


def test_two_sequences_follow_the_arithmetic_of_t5():
    source, target, d, ffn, layers, vocab = 300, 20, 512, 2048, 6, 32128
    counts = hwfront.describe_model("t5-small", source_sequence=source, sequence=target, batch=4)
    encoding = layers * (4 * d * d + 2 * d * ffn + 2 * source * d) + layers * 2 * d * d
    decoding = layers * (6 * d * d + 2 * d * ffn + 2 * (target // 2 + 1) * d + 2 * source * d) + d * vocab
    assert counts.flops_per_stream == {"source": 2 * encoding, "target": 2 * decoding}
    assert counts.flops_per_example == 2 * (source * encoding + target * decoding)
    assert counts.flops_per_target_token == counts.flops_per_example / target
    assert counts.inference_bytes["cross_attention_cache"] == 4 * layers * source * 2 * d * 2


def test_a_config_counts_as_its_name_does(tmp_path):
    config = {"model_type": "bert", "num_hidden_layers": 12, "hidden_size": 768, "num_attention_heads": 12}
    config |= {"intermediate_size": 3072, "vocab_size": 30522, "architectures": ["BertForMaskedLM"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert hwfront.describe_model(tmp_path).parameters == 109_514_298  # as transformers builds it
    with pytest.raises(hwfront.InputError, match="512 positions"):
        hwfront.describe_model(config, sequence=600)


def test_a_part_gives_the_roofline_and_the_cost_of_a_budget():
    counts = hwfront.describe_model("resnet-50", precision="int8", part="l4", examples="115M", batch=64)
    assert counts.roofline.ridge == pytest.approx(242e12 / 300e9)
    assert counts.roofline.items_per_s < counts.roofline.roof_items_per_s == 242e12 / counts.flops_per_example
    assert counts.budget.flops == 3 * 115e6 * counts.flops_per_example
    assert counts.budget.accelerator_hours > counts.budget.flops / 121e12 / 3600
    assert "accelerator-hours" in render(counts, "text")
    assert hwfront.describe_model("whisper-small", part="l4").roofline.expected_error > counts.roofline.expected_error


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("resnet-50", {"sequence": 128}, "takes resolution"),
        ("resnet-50", {"zero": 3}, "applies to decoders"),
        ("llama-3.1-8b", {"resolution": 224}, "is a decoder"),
        ("resnet-51", {}, "did you mean resnet-50"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(name, given, words):
    with pytest.raises(hwfront.InputError, match=words):
        hwfront.describe_model(name, **given)


class Graph:
    """Its weights have shapes, and data only on request."""

    def __init__(self, filled=False):
        self.nodes, self.weights, self.filled = [], [], filled

    def weight(self, *dims):
        tensor = TensorProto(name=f"w{len(self.weights)}", dims=dims, data_type=TensorProto.FLOAT)
        if self.filled:
            tensor.raw_data = bytes(4 * dims[0] * dims[1])
        self.weights.append(tensor)
        return tensor.name

    def add(self, kind, *inputs, **settings):
        self.nodes.append(helper.make_node(kind, inputs, [f"v{len(self.nodes)}"], **settings))
        return self.nodes[-1].output[0]

    def conv(self, x, before, after, kernel, stride=1):
        w = self.weight(after, before, kernel, kernel)
        y = self.add("Conv", x, w, strides=[stride] * 2, pads=[kernel // 2] * 4)
        return self.add("BatchNormalization", y, *(self.weight(after) for _ in range(4)))

    def save(self, path, shape):
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        y = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        onnx.save(helper.make_model(helper.make_graph(self.nodes, "test", [x], [y], self.weights)), path)
        return path


def resnet_50():
    g, channels = Graph(), 64
    x = g.add("MaxPool", g.conv("x", 3, 64, 7, 2), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if width > 64 and not block else 1
            y = g.conv(g.conv(g.conv(x, channels, width, 1), width, width, 3, stride), width, 4 * width, 1)
            x = g.add("Relu", g.add("Add", y, x if block else g.conv(x, channels, 4 * width, 1, stride)))
            channels = 4 * width
    g.add("Gemm", g.add("Flatten", g.add("GlobalAveragePool", x)), g.weight(1000, 2048), g.weight(1000), transB=1)
    return g


@pytest.mark.parametrize(
    ("shape", "given"),
    [([1, 3, 224, 224], {}), ([8, 3, 224, 224], {}), (["n", 3, "h", "w"], {"resolution": 320})],
)
def test_an_onnx_file_counts_as_its_name_does(tmp_path, shape, given):
    read = hwfront.describe_model(resnet_50().save(tmp_path / "net.onnx", shape), **given)
    named = hwfront.describe_model("resnet-50", **given)
    assert (read.parameters, read.macs_per_item) == (named.parameters, named.macs_per_item)
    assert (read.activations, read.uncounted) == (named.activations, {})


def test_attention_in_an_onnx_file_has_no_weights(tmp_path):
    g = Graph()
    q, k = (g.add("MatMul", "x", g.weight(64, 32)) for _ in range(2))
    g.add("MatMul", q, g.add("Transpose", k, perm=[0, 2, 1]))
    counts = hwfront.describe_model(g.save(tmp_path / "net.onnx", [1, "tokens", 64]), sequence=10)
    assert (counts.parameters, counts.macs_per_item) == (2 * 64 * 32, 2 * 10 * 64 * 32 + 10 * 10 * 32)


@pytest.mark.parametrize(
    ("shape", "given", "rows"),
    [
        ([50, 1, 8], {}, 50),
        (["seq", "batch", 8], {"sequence": 50}, 50),
        (["a", 1, "b"], {"sequence": 50}, 50),
        ([50, 8], {}, 1),
    ],
)
def test_a_sequence_may_come_first(tmp_path, shape, given, rows):
    g = Graph()
    g.add("MatMul", "x", g.weight(8, 3))
    assert hwfront.describe_model(g.save(tmp_path / "net.onnx", shape), **given).macs_per_item == rows * 8 * 3


def test_a_first_axis_that_may_be_a_batch_is_counted_and_named(tmp_path):
    g = Graph()
    g.add("MatMul", "x", g.weight(8, 3))
    counts = hwfront.describe_model(g.save(tmp_path / "net.onnx", [50, 4, 8]))
    assert counts.macs_per_item == 50 * 4 * 8 * 3 and "batch of 1" in counts.notes[0]


@pytest.mark.parametrize(
    ("shape", "order"), [(["n", "c", "h", "w"], None), (["n", "h", "w", "channels"], [0, 3, 1, 2])]
)
def test_weights_give_an_images_open_channels(tmp_path, shape, order):
    g = Graph()
    g.conv(g.add("Transpose", "x", perm=order) if order else "x", 5, 7, 1)
    path = g.save(tmp_path / "net.onnx", shape)
    assert hwfront.load({"workload": {"model": str(path), "resolution": 20, "rate": "1/s"}}).workload.block == 5 * 400


def test_weights_may_be_on_the_left(tmp_path):
    g = Graph()
    g.add("MatMul", g.weight(6, 5), "x")
    counts = hwfront.describe_model(g.save(tmp_path / "net.onnx", [1, 5, 9]))
    assert (counts.parameters, counts.macs_per_item) == (30, 30 * 9)
    assert "attention" not in render(counts, "text")


def test_a_shape_that_the_graph_computes_is_followed(tmp_path):
    """This is how PyTorch exports `expand`."""
    g = Graph()
    wanted = g.add("Shape", "x")
    is_open = g.add("Equal", wanted, g.add("Constant", value_ints=[-1, -1, -1]))
    wanted = g.add("Where", is_open, g.add("Constant", value_ints=[1, 1, 1]), wanted)
    g.add("MatMul", g.add("Expand", g.weight(1, 1, 8), wanted), g.weight(8, 3))
    assert hwfront.describe_model(g.save(tmp_path / "net.onnx", ["n", "t", 8]), sequence=9).macs_per_item == 9 * 8 * 3


def test_an_operator_that_cannot_be_counted_is_named(tmp_path):
    g = Graph()
    g.add("Einsum", g.add("MatMul", "x", g.weight(8, 8)), g.weight(8, 8), equation="ab,bc->ac")
    path = g.save(tmp_path / "net.onnx", [1, 8])
    assert "Einsum" in render(hwfront.describe_model(path), "text")
    assert "Einsum" in hwfront.load({"workload": {"model": str(path), "rate": "30 fps"}}).warnings[0]


def test_weights_are_not_loaded(tmp_path):
    g = Graph(filled=True)
    g.add("MatMul", "x", g.weight(2000, 2000))
    path = g.save(tmp_path / "net.onnx", [1, 2000])
    hwfront.describe_model(path)
    tracemalloc.start()
    counts, peak = hwfront.describe_model(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.parameters == 4_000_000
    assert peak < path.stat().st_size / 10


def test_a_bad_onnx_file_gets_a_clear_error(tmp_path, monkeypatch):
    path = resnet_50().save(tmp_path / "net.onnx", [1, 3, "h", "w"])
    with pytest.raises(hwfront.InputError, match=r"net.onnx: the size of its input x, 1 × 3 × h × w, .* `resolution`"):
        hwfront.describe_model(path)
    for content in (path.read_bytes()[:999], b"", b"version https://git-lfs.github.com/spec/v1"):
        path.write_bytes(content)
        with pytest.raises(hwfront.InputError, match="is not a valid ONNX model"):
            hwfront.describe_model(path)
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(hwfront.InputError, match=r"hwfront\[onnx\]"):
        hwfront.describe_model(path)

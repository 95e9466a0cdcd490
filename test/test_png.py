import io
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from isal import isal_zlib
from PIL import Image

from parol6_capture.huffman import deflate_noise
from parol6_capture.png import PngEncoder, inspect_png


@st.composite
def images(draw):
    channels, dtype = draw(st.sampled_from([((3,), np.uint8), ((), np.uint8), ((), np.uint16)]))
    shape = (draw(st.integers(1, 200)), draw(st.sampled_from([1, 2, 71, 1283, 4096])), *channels)
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    return rng.integers(0, draw(st.sampled_from([1, 3, np.iinfo(dtype).max])), shape, dtype, True)


@settings(deadline=None)
@given(images(), st.booleans(), st.sampled_from([None, deflate_noise]))
def test_other_decoders_read_back_every_pixel(image, noisy, shortcut):
    content = PngEncoder(noisy, shortcut).encode(image)
    assert np.array_equal(np.array(Image.open(io.BytesIO(content))), image)
    decoded = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(decoded[..., ::-1] if image.ndim == 3 else decoded, image)
    stream = b"".join(part[:-8] for part in content[:-8].split(b"IDAT")[1:])
    assert len(zlib.decompress(stream)) == image.nbytes + len(image)  # This checks the Adler-32.


@pytest.mark.parametrize("size", [1, 2, 33, 240_001])
def test_noise_is_deflated_to_near_its_entropy_however_rare_its_bytes(size):
    data = np.random.default_rng(size).geometric(0.5, size).astype(np.uint8)
    data[1:1000:7] = 255  # Between the bytes that are counted.
    blocks = deflate_noise(np.append(data, np.arange(14, dtype=np.uint8)))
    for library in (zlib, isal_zlib):
        assert library.decompress(blocks + b"\x03\x00", -15)[:-14] == data.tobytes()
    assert len(blocks) < 220 + 1.1 * size / 4
    assert deflate_noise(np.zeros(size, np.uint8)) is None


@given(images(), st.integers(0, 199))
def test_the_bytes_do_not_depend_on_the_previous_image(image, row):
    encoder = PngEncoder()
    encoder.encode(image)
    image[row % len(image)] += 1
    assert encoder.encode(image) == PngEncoder().encode(image)


@given(images(), st.floats(0, 1, exclude_max=True))
def test_inspection_finds_a_cut_or_a_changed_byte(image, where):
    content = cv2.imencode(".png", image)[1].tobytes()
    assert inspect_png(content)[:3] == (image.shape[1], image.shape[0], 8 * image.itemsize)
    at = int(where * len(content))
    assert inspect_png(content[:at]) is None
    assert inspect_png(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]) is None


@pytest.mark.parametrize("noisy", [False, True])
def test_the_bytes_do_not_depend_on_where_the_compressor_lies_in_memory(noisy):
    # Every four-byte group of 0..3 occurs, so a stray entry in the hash table would show.
    images = np.random.default_rng(0).integers(0, 4, (4, 32, 64, 3), np.uint8)
    ballast, results = [], set()
    for _ in range(1500):
        ballast.append(isal_zlib.compressobj(0))
        results.add(tuple(PngEncoder(noisy).encode(image) for image in images))
    assert len(results) == 1

"""The pretrained networks: OWL-ViT, which scores boxes against text, and SAM, which masks a box."""

from pathlib import Path
from typing import Any

import numpy as np

from parol6_core.errors import Refusal
from parol6_core.extras import import_extra
from parol6_core.poses import Array

DEFAULT_MODEL, DEFAULT_SEGMENTER = "google/owlvit-base-patch32", "facebook/sam-vit-base"


class _Network:
    def __init__(self, source: str, loader: str, kinds: tuple[str, ...], example: str) -> None:
        self._torch, library = (
            import_extra(module, "Finding objects by name", "torch transformers")
            for module in ("torch", "transformers")
        )
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        folder = Path(source).expanduser()
        source, safe = str(folder) if folder.is_dir() else source, {"trust_remote_code": False}
        try:
            if (kind := library.AutoConfig.from_pretrained(source, **safe).model_type) not in kinds:
                raise Refusal(f"'{source}' is a model of the type {kind}. Give one like {example}.")
            self._processor = library.AutoProcessor.from_pretrained(source, **safe)
            model = getattr(library, loader).from_pretrained(source, **safe)
        # The hub, the tokeniser and the weights' readers share no narrower class of error.
        except Exception as error:
            if isinstance(error, Refusal):
                raise
            raise Refusal(
                f"Cannot load the model '{source}' ({type(error).__name__}). Check its name and "
                f"the network, or give a folder with a whole copy of one like {example}."
            ) from error
        self._model = model.to("cuda" if self._torch.cuda.is_available() else "cpu").eval()

    def _run(self, inputs: Any, **options: Any) -> Any:
        with self._torch.inference_mode():
            return self._model(**inputs.to(self._model.device), **options)


class Owl(_Network):
    def __init__(self, source: str) -> None:
        super().__init__(
            source, "AutoModelForZeroShotObjectDetection", ("owlvit", "owlv2"), DEFAULT_MODEL
        )

    def __call__(self, square: Array, texts: list[str]) -> tuple[Array, Array]:
        """Boxes (N, 4) as centre and size in shares of the image, and scores (N, texts)."""
        inputs = self._processor(text=[texts], images=square, truncation=True, return_tensors="pt")
        outputs = self._run(inputs)
        return outputs.pred_boxes[0].cpu().numpy(), outputs.logits[0].sigmoid().cpu().numpy()


class Sam(_Network):
    def __init__(self, source: str) -> None:
        super().__init__(source, "AutoModelForMaskGeneration", ("sam",), DEFAULT_SEGMENTER)

    def __call__(self, image: Array, boxes: list[list[float]]) -> Array:
        """Masks (N, H, W) for boxes given as left, top, right, bottom."""
        inputs = self._processor(images=image, input_boxes=[boxes], return_tensors="pt")
        sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
        coarse = self._run(inputs, multimask_output=False).pred_masks.cpu()
        return np.asarray(self._processor.post_process_masks(coarse, *sizes)[0][:, 0].numpy())

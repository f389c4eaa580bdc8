"""Converts a Hugging Face model for CTranslate2, and checks that int8 has not broken it."""

import json
import logging
import shutil
from pathlib import Path
from statistics import fmean
from typing import Any

import ctranslate2
import transformers

from codegym.models.protocol import ModelError

log = logging.getLogger(__name__)

GENERATION_CONFIG = "generation_config.json"
# In nats per token. A sound conversion costs a few hundredths, a broken one several whole nats.
TOLERATED_LOSS = 0.25
CHECK_TEXT = '''Write a Python function that counts the words in a text.

```python
def count_words(text):
    """Return a dictionary from each word to the number of times it appears."""
    counts = {}
    for word in text.lower().split():
        counts[word] = counts.get(word, 0) + 1
    return counts
```

The function splits the text on whitespace and adds one to the count of each word that it finds.
'''


def convert(source: str, home: Path) -> Path:
    """Writes the model to a folder under `home` that is named after its precision."""
    tokenizer = _chat_tokenizer(source)
    log.warning("Converting %s for CTranslate2. This happens once; the result is kept in %s.", source, home)
    draft = home / "draft"
    try:
        converter = ctranslate2.converters.TransformersConverter(source)
        converter.convert(str(draft), quantization="float32", force=True)
    except (OSError, ValueError, NotImplementedError) as error:
        raise ModelError(
            f"CTranslate2 cannot convert {source!r} ({_first_line(error)}). "
            "Serve it with another runtime and use openai:NAME with --base-url."
        ) from error
    tokens = tokenizer.tokenize(CHECK_TEXT)
    full, quantized = _loss(draft, "float32", tokens), _loss(draft, "int8", tokens)
    precision = "int8" if quantized <= full + TOLERATED_LOSS else "float32"
    log.warning("Loss is %.3f in float32 and %.3f in int8, so it runs in %s.", full, quantized, precision)
    if precision == "int8":
        shutil.rmtree(draft)
        converter.convert(str(draft), quantization="int8")
    tokenizer.save_pretrained(draft)
    transformers.AutoConfig.from_pretrained(source).to_json_file(draft / "source_config.json")
    (draft / GENERATION_CONFIG).write_text(json.dumps(generation_config(source)))
    return draft.rename(home / precision)


def generation_config(source: str) -> dict[str, Any]:
    """It names the tokens that end a turn. Nothing is downloaded, and a model without one gives {}."""
    try:
        path = transformers.utils.hub.cached_file(source, GENERATION_CONFIG, local_files_only=True)
    except OSError:
        return {}
    return dict(json.loads(Path(path).read_bytes())) if path else {}


def _chat_tokenizer(source: str) -> transformers.PreTrainedTokenizerBase:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"Cannot load the model {source!r} ({_first_line(error)}). "
            "Give a folder or a Hugging Face name, such as local:HuggingFaceTB/SmolLM2-360M-Instruct."
        ) from error
    if not tokenizer.chat_template:
        raise ModelError(f"{source!r} has no chat template. Use an instruction-tuned model.")
    return tokenizer


def _loss(folder: Path, precision: str, tokens: list[str]) -> float:
    [scored] = ctranslate2.Generator(str(folder), compute_type=precision).score_batch([tokens])
    return -fmean(scored.log_probs)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")

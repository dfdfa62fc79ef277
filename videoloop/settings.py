"""How a run behaves. Safe to store, and safe to take from a served graph's callers."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from videoloop.modes import MODES, ModeSpec

LOCAL = "local"

Detail = Literal["low", "high"]
WhisperModel = Literal["auto", "tiny", "base", "small", "medium", "large-v3-turbo", "large-v3"]

PAPER = {
    "model": "google_genai:gemini-3.1-pro-preview",
    "thinking": "high",
    "detail": "high",
    "whisper_model": "large-v3",
    "pin_transcript": True,
    "require_groundwork": True,
    "briefing": False,
    "check": False,
    "agentic_video": False,
}
MODEL_NAMES = ("model", "memory_model", "analyst_model")


def _check_spec(spec: str) -> str:
    if spec == LOCAL or re.fullmatch(r"[a-z][a-z0-9_]*:.*\S.*", spec):
        return spec
    raise ValueError(f"{spec!r} is not google_genai:NAME, openai:NAME, another PROVIDER:NAME or local")


def _check_mode(mode: str) -> str:
    if mode not in MODES:
        raise ValueError(f"{mode!r} is not one of {', '.join(MODES)}")
    return mode


Spec = Annotated[str, AfterValidator(_check_spec)]
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Mode = Annotated[str, AfterValidator(_check_mode), Field(json_schema_extra={"enum": [*MODES]})]


class Settings(BaseModel):
    """Models, limits and sources of words for one run."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    model: Spec | None = None
    """PROVIDER:NAME or local. Unset: VIDEOLOOP_MODEL, else Gemini or OpenAI by key, else local."""
    memory_model: Spec | None = None
    """A separate model for rewriting memory. Unset: the main model."""
    analyst_model: Spec | None = None
    """A separate model for looking at frames. Unset: the main model."""
    mode: Mode = "full"
    """The whole method, or one of its ablations."""
    preset: Literal["paper"] | None = None
    """The paper's set-up, for every setting that is not given."""

    briefing: bool = True
    """Give the first step an overview of the picture, and the words and leads that are at hand."""
    check: bool = True
    """Have a fresh call say whether each cited moment supports the answer."""

    max_steps: int = Field(default=50, ge=1, le=1000)
    """Steps before an answer is forced."""
    max_tokens: int | None = Field(default=None, ge=1)
    """Tokens, in and out, before an answer is forced."""
    max_cost: float | None = Field(default=None, gt=0)
    """US dollars before an answer is forced."""
    max_seconds: float | None = Field(default=None, gt=0)
    """Seconds of work before an answer is forced."""

    window: int = Field(default=8, ge=1, le=1000)
    """How many of the latest steps the policy sees."""
    window_tokens: int = Field(default=32_000, ge=200)
    """Past this size, the oldest observations in the window shrink to excerpts."""
    memory_tokens: int = Field(default=32_000, ge=200)
    """The cap on working memory."""
    native_frames: int = Field(default=32, ge=1, le=512)
    """How many frames the single pass of native mode shows."""
    native_video: bool = False
    """Select native mode, and attach the video itself with its sound, in place of frames. Gemini only."""
    agentic_video: bool = True
    """With `native_video`, a model that can choose which parts of the video to look at does so."""

    timeout: float = Field(default=300, gt=0)
    """Seconds to wait for one reply from a model."""
    thinking: Literal["low", "medium", "high"] | None = None
    """How hard a reasoning model thinks. Unset: the provider's default."""
    detail: Detail | None = None
    """Image detail for every look. Unset: the policy chooses look by look."""
    context_tokens: int | None = Field(default=None, ge=8000)
    """The model's context size, if small. Memory, window, pages and batches of frames shrink to fit."""
    max_images: int | None = Field(default=None, ge=1)
    """The most images the server takes in one request. Larger looks are sent in batches."""
    force_tool_choice: bool = True
    """Tell the server that the reply must be a tool call."""

    whisper_model: WhisperModel = "auto"
    """The speech model, used when there are no subtitles."""
    language: str | None = Field(default=None, pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$")
    """The language of the subtitles and speech to use, such as en or pt-BR."""
    subtitle_track: int | None = Field(default=None, ge=1)
    """Which embedded text track to read, counted from 1."""
    audio_track: int | None = Field(default=None, ge=1)
    """Which audio track to transcribe, counted from 1."""
    speakers: bool = False
    """Tell the speakers apart by their voices, where subtitles do not name them."""
    glossary: list[Term] = Field(default=[], max_length=200)
    """Names and terms that speech recognition should spell as given."""

    index_wait: float = Field(default=20, ge=0)
    """About how many seconds a chat model's search may spend on indexing. Slower parts are left out."""

    pin_transcript: bool = False
    """Once the transcript has been read, keep it in every policy and analyst call."""
    require_groundwork: bool = False
    """Refuse an answer before a transcript, three looks and six steps."""

    pause_before_answer: bool = False
    """Wait for a person to approve the answer, refuse it or give a hint. A forced answer does not wait."""
    pause_before_execute: bool = False
    """Wait for a person to approve each piece of code, refuse it or give a hint."""

    keep_prompts: bool = False
    """Keep each model call's prompt and reply in the run folder."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        return {**PAPER, **given} if isinstance(given, dict) and given.get("preset") == "paper" else given

    @model_validator(mode="before")
    @classmethod
    def _imply_mode(cls, given: Any) -> Any:
        attaches = isinstance(given, dict) and given.get("native_video") is True
        return {"mode": "native", **given} if attaches else given

    @property
    def mode_spec(self) -> ModeSpec:
        return MODES[self.mode]

    @property
    def has_extras(self) -> bool:
        """Whether the tools, arguments and help that the paper's method lacks are on."""
        return self.preset != "paper"

    @property
    def model_plans(self) -> bool:
        """Whether the model chooses its actions and writes their arguments. If not, code and the index do."""
        return self.model != LOCAL

    @property
    def briefs(self) -> bool:
        return self.briefing and self.model_plans and not self.mode_spec.single_pass

    @property
    def checks(self) -> bool:
        """Native mode stands for a model on its own, so it has no check."""
        return self.check and self.model_plans and not self.mode_spec.single_pass

    @property
    def longest_index_wait(self) -> float:
        """A model that does not plan has no other way to find things, so it waits for the whole index."""
        return self.index_wait if self.model_plans else math.inf

    @property
    def models(self) -> set[str]:
        return {spec for name in MODEL_NAMES if (spec := getattr(self, name))}

    @property
    def providers(self) -> set[str]:
        return {spec.partition(":")[0] for spec in self.models - {LOCAL}}

    def without(self, *names: str) -> "Settings":
        """The other fields that were given."""
        return Settings(**self.model_dump(include=self.model_fields_set - set(names)))

    def overridden_by(self, other: "Settings") -> "Settings":
        """Takes the fields that `other` was given. A run keeps its mode and, unless named, its models."""
        changes = other.model_dump(include=other.model_fields_set - {"mode"})
        unnamed = {name for name in MODEL_NAMES if changes.get(name) is None}
        return self.model_copy(update={name: value for name, value in changes.items() if name not in unnamed})

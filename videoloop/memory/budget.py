"""How much of each thing goes into one model call."""

from dataclasses import dataclass

from videoloop.settings import Settings

# Instructions, tool schemas, the question and room for the reply.
FIXED_TOKENS = 4000
TOKENS_AN_IMAGE = 1120
APPEND_ONLY_TOKENS = 200_000
UNLIMITED = 10**9


@dataclass(frozen=True)
class ContextBudget:
    memory_tokens: int
    window_steps: int
    window_tokens: int
    page_tokens: int
    """For one observation, and for what is retrieved."""
    look_images: int
    """For an analyst's call, which holds only them and a page of speech."""
    other_images: int

    @classmethod
    def of(cls, settings: Settings) -> "ContextBudget":
        """A small context is shared equally by memory, the window, a page, retrieval and images."""
        share = (settings.context_tokens - FIXED_TOKENS) // 5 if settings.context_tokens else UNLIMITED
        images = settings.max_images or UNLIMITED
        append_only = settings.mode_spec.keeps_all_steps
        return cls(
            memory_tokens=min(settings.memory_tokens, share),
            window_steps=UNLIMITED if append_only else settings.window,
            window_tokens=min(APPEND_ONLY_TOKENS, 2 * share)
            if append_only
            else min(settings.window_tokens, share),
            page_tokens=share,
            look_images=min(images, max(1, 4 * share // TOKENS_AN_IMAGE)),
            other_images=min(images, max(1, share // TOKENS_AN_IMAGE)),
        )

"""The three roles on small models that run in this process.

They read, rank and choose, but cannot plan. So code proposes candidates, the models score them, and code
turns the scores into ordinary actions and edits.
"""

from collections.abc import Callable
from functools import partial

from videoloop.embedded.analyst import EmbeddedAnalyst
from videoloop.embedded.orchestrator import EmbeddedOrchestrator
from videoloop.embedded.policy import EmbeddedPolicy
from videoloop.embedded.reader import Reader
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.search import WIDE_SEARCH
from videoloop.media.video.cache import Cache
from videoloop.models.calls import ModelCall
from videoloop.models.roles import Roles
from videoloop.usage import Meter, Role
from videoloop.utils.progress import Progress

__all__ = ["WIDE_SEARCH", "embedded_roles"]


def embedded_roles(
    meter: Meter, cache: Cache, progress: Progress, keep: Callable[[Role, ModelCall], None] | None = None
) -> Roles:
    """Cheap to call: the weights load when first used, once a process."""

    def scorer(role: Role) -> Scorer:
        return Scorer(Reader(partial(meter, role), cache, progress, partial(keep, role) if keep else None))

    return Roles(
        policy=EmbeddedPolicy(scorer("policy")),
        analyst=EmbeddedAnalyst(scorer("analyst")),
        orchestrator=EmbeddedOrchestrator(scorer("orchestrator")),
    )

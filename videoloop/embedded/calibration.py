"""The constants that were fitted to questions. `python -m benchmarks.embedded_fit` fits them again."""

SEARCH_WEIGHT = 10.0
"""What a passage's search score, from 0 to 1, is worth beside the ranker's logit."""
RELEVANT = 2.0
"""The sum of those two from which words outrank any frame."""
LEAST_STRENGTH = -15.0
"""The sum of the ranker's logit and the extractor's margin below which an extracted span backs nothing."""
SURE_OF_WORDS = 0.5
"""The probability at which the writer's answer stands with the ranker's support alone."""
SHOWN_WEIGHT = 0.5
"""What the log odds that a frame shows what the question names are worth beside an answer's likelihood."""
SURE_OF_FRAME = -0.5
"""The sum of those two that an answer from a frame needs."""
SHOWN = -0.4
"""The least that those odds can be, with options too."""
SURE_OF_CHOICE = 0.75
"""The share of the frames' vote below which an option is only a guess."""

LIKENESS_WEIGHT = 1.75
FITS_WEIGHT = 0.75
"""A frame's score adds these shares of the index encoder's opinion and of the vision model's."""
WORDED_WEIGHT = 0.4
"""Of each way of putting the options to the vision model: as letters, and as whole answers."""
UNSEEN_WEIGHT = 0.4
"""How much of its liking for an option without the frame is taken off."""

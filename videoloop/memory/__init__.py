"""The three tiers: a bounded working memory, a manifest of actions, and a lossless filesystem."""
